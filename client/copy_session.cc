#include "client/copy_session.h"

#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"
#include "lib/policy/secret_content.h"
#include "lib/term/output.h"
#include "sandbox/launch/copy_overlay.h"
#include "sandbox/resolve/copy_policy.h"
#include "sandbox/resolve/git_layout.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse {
namespace {

v1::CopyRequest DescribeWantedCopy(const std::string& session_id,
                                   const ResolvedPolicy& resolution) {
  v1::CopyRequest request;
  request.set_session(session_id);
  request.set_resume(resolution.options().copy.value_or(""));
  for (std::string& word : RedactArguments(resolution.options().command))
    request.add_command(std::move(word));
  // It is stored, and the values of variables may be secrets.
  v1::Policy policy = resolution.policy();
  policy.clear_environment();
  request.set_policy(policy.SerializeAsString());
  const std::string common = FindGitLayout(policy.workdir()).common_directory;
  if (!common.empty() && !IsWithin(common, policy.workdir())) request.set_shared_git(common);
  request.set_can_try_overlay(GetVariable("SAFEHOUSE_COPY_IN_FULL").empty());
  return request;
}

Result<Frame> ConverseWithHelper(int socket, const v1::CopyRequest& request) {
  TRY(SendFrame(socket, request.SerializeAsString()));
  Frame answer = TRY(ReceiveFrame(socket));
  v1::CopyResponse question;
  if (!question.ParseFromString(answer.bytes) || question.trial_folder().empty()) return answer;
  v1::CopyTrial trial;
  trial.set_overlay_works(OverlayWorksIn(question.trial_folder()));
  TRY(SendFrame(socket, trial.SerializeAsString()));
  return ReceiveFrame(socket);
}

Result<Frame> AskCopyHelper(const v1::CopyRequest& request) {
  const std::string program = TRY(FindOwnProgram("safehouse-copy"));
  auto ends = TRY(MakeSocketPair());
  const pid_t helper =
      TRY(StartProcess({.arguments = {program, "launch", "--"},
                        .descriptors = {-1, -1, STDERR_FILENO, ends.second.get()}}));
  ends.second.Reset();
  Result<Frame> answer = ConverseWithHelper(ends.first.get(), request);
  ends.first.Reset();
  const int status = WaitForExit(helper);
  if (answer) return answer;
  return Fail(Cat("no copy was made: safehouse-copy ended with status ", status));
}

}  // namespace

Result<UniqueFd> MoveLaunchToCopy(const std::string& session_id, ResolvedPolicy& resolution) {
  if (resolution.policy().workdir().empty()) {
    return Fail("--copy needs a project to copy", "run it in the project, or pass --workdir DIR");
  }
  if (!CanRunOnCopy()) {
    return Fail("--copy needs user namespaces, which are not available", "see `safehouse doctor`");
  }
  const v1::CopyRequest request = DescribeWantedCopy(session_id, resolution);
  Frame answer = TRY(AskCopyHelper(request));
  v1::CopyResponse response;
  if (!response.ParseFromString(answer.bytes) || answer.descriptors.size() != 1) {
    return Fail(response.error_cause(), response.error_fix());
  }
  if (const auto entered = response.info().has_overlay() ? EnterOverlay(response) : Result<>();
      !entered) {
    return Fail(Cat("copy ", response.id(), " needs an overlay: ", entered.error().cause),
                "apply or discard it, which need none, and start a new one");
  }
  if (kIsDarwin) {
    const std::string place = PathInCopy(response.info(), TRY(RealPath(".")));
    if (chdir(place.c_str()) != 0) return FailWithErrno("cannot enter", place);
  }
  resolution = OnCopy(std::move(resolution), response.info());
  return std::move(answer.descriptors[0]);
}

}  // namespace safehouse
