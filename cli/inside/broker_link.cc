#include "cli/inside/broker_link.h"

#include <sys/socket.h>

#include <csignal>

#include "cli/inside/warden_socket.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/locations.h"

namespace safehouse {

Result<std::optional<BrokerLink>> BrokerLink::Open(const v1::BrokerRequest& request) {
  if (!IsInside()) return std::nullopt;
  v1::InsideRequest inside;
  *inside.mutable_broker() = request;
  BrokerLink link;
  link.warden_ = TRY(SendToOwnWarden(inside));
  std::vector<UniqueFd> descriptors;
  const v1::InsideResponse response = TRY(ReceiveFromOwnWarden(link.warden_.get(), &descriptors));
  if (response.is_not_brokered()) return std::nullopt;
  signal(SIGPIPE, SIG_IGN);
  descriptors.resize(2);
  link.socket_ = std::move(descriptors[0]);
  link.errors_ = std::move(descriptors[1]);
  link.is_over_http_ = response.is_over_http();
  return link;
}

Result<> BrokerLink::Finish(Result<> ours) const {
  shutdown(socket(), SHUT_RDWR);
  const Result<v1::InsideResponse> end = ReceiveFromOwnWarden(warden_.get());
  (void)CopyStream(errors_.get(), STDERR_FILENO);
  TRY(end);
  return ours;
}

std::string StandInFolder() { return JoinPath(ParentOf(GetVariable("SAFEHOUSE_DENIALS")), "git"); }

Result<std::string> FindRealProgram(std::string_view name) {
  Strings path = SplitList(GetVariable("PATH"), ':');
  std::erase_if(path, [&](const std::string& folder) {
    return BaseName(ReadLink(JoinPath(folder, name)).value_or("")) == kCommandsProgram;
  });
  const std::optional<std::string> program = FindProgram(name, Join(path, ":"));
  if (!program) return Fail(Cat(name, " is not installed"), "install it outside the sandbox");
  return *program;
}

std::string TemporaryPath(std::string_view name) {
  return Cat(GetVariable("TMPDIR").empty() ? "/tmp" : GetVariable("TMPDIR"), "/safehouse-", name);
}

std::string OwnGitSetting(const std::string& key) {
  Strings values = SplitList(
      CaptureProcess({{"git", "config", "--get-all", key}}).value_or(ProcessOutput()).out, '\n');
  std::erase_if(values, [](const std::string& value) {
    return value.find(StandInFolder()) != std::string::npos;
  });
  return values.empty() ? "" : values.back();
}

Result<> BecomeProgram(const Strings& arguments) {
  signal(SIGPIPE, SIG_DFL);
  execvp(arguments[0].c_str(), PointerArray(arguments).data());
  return FailWithErrno("cannot run", arguments[0]);
}

}  // namespace safehouse
