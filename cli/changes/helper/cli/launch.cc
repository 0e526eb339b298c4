#include <chrono>

#include "cli/changes/helper/cli/invocation.h"
#include "cli/changes/helper/create.h"
#include "cli/changes/helper/unused_copies.h"
#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"
#include "lib/term/output.h"

namespace safehouse::copy {
namespace {

constexpr int kClientSocket = 3;

// Shown on a terminal, and only once the copy has proved slow.
class ProgressBar {
 public:
  ~ProgressBar() {
    if (is_shown_) (void)WriteAll(STDERR_FILENO, "\r\x1b[K");
  }

  void Update(size_t done, size_t total) {
    constexpr size_t kWidth = 24;
    if (Clock::now() < next_ || isatty(STDERR_FILENO) == 0) return;
    next_ = Clock::now() + std::chrono::milliseconds(100);
    is_shown_ = true;
    const size_t filled = kWidth * done / total;
    (void)WriteAll(STDERR_FILENO,
                   Cat("\rCopying [", std::string(filled, '#'), std::string(kWidth - filled, '.'),
                       "] ", done, "/", total, " files\x1b[K"));
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(200);
  bool is_shown_ = false;
};

// The client tries, since it is the one that has to mount it.
bool AskForTrial(const std::string& folder) {
  v1::CopyResponse question;
  question.set_trial_folder(folder);
  if (!SendFrame(kClientSocket, question.SerializeAsString())) return false;
  const Result<Frame> answer = ReceiveFrame(kClientSocket);
  v1::CopyTrial trial;
  return answer && trial.ParseFromString(answer->bytes) && trial.overlay_works();
}

Result<LockedCopy> Provide(const Store& store, const std::string& request_bytes) {
  v1::CopyRequest request;
  v1::Policy policy;
  if (!request.ParseFromString(request_bytes) || !policy.ParseFromString(request.policy())) {
    return Fail("safehouse-copy cannot read the client's request", "install Safehouse again");
  }
  NewSession session{request.session(), Strings(request.command().begin(), request.command().end()),
                     policy, request.shared_git(), kIsDarwin};
  if (!request.resume().empty()) return ResumeCopy(store, request.resume(), session);
  if (request.can_try_overlay()) session.can_mount_overlay = AskForTrial;
  ProgressBar bar;
  return CreateCopy(store, session, [&](size_t done, size_t total) { bar.Update(done, total); });
}

}  // namespace

Result<int> ServeLaunch(const Invocation& invocation) {
  Result<LockedCopy> provided = Provide(invocation.store, TRY(ReceiveFrame(kClientSocket)).bytes);
  v1::CopyResponse response;
  std::vector<int> descriptors;
  if (provided) {
    response.set_id(provided->copy.id);
    *response.mutable_info() = provided->copy.info;
    descriptors.push_back(provided->lock.get());
  } else {
    response.set_error_cause(provided.error().cause);
    response.set_error_fix(provided.error().fix);
  }
  TRY(SendFrame(kClientSocket, response.SerializeAsString(), descriptors));
  if (!provided) return 0;
  // The process that deletes files must hold neither of these.
  provided->lock.Reset();
  close(kClientSocket);
  RemoveUnusedCopies(invocation.store, provided->copy);
  return 0;
}

}  // namespace safehouse::copy
