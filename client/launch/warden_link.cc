#include "client/launch/warden_link.h"

#include <array>

#include "common/platform.h"
#include "common/process.h"
#include "common/unix_socket.h"
#include "core/locations.h"
#include "sandbox/handover.h"

namespace safehouse {
namespace {

Failure WardenGone(const Error& error) {
  return Fail(Cat("the warden did not start: ", error.cause), "run `safehouse doctor`");
}

[[noreturn]] void StartDetached(std::string& program, int socket) {
  const int link = fcntl(socket, F_DUPFD, handover::kClientSocket + 1);
  const int null = open("/dev/null", O_RDWR);
  bool ready = link >= 0 && null >= 0 && setsid() >= 0 && chdir("/") == 0;
  for (int fd = 0; fd < handover::kClientSocket; ++fd) ready = ready && dup2(null, fd) == fd;
  ready = ready && dup2(link, handover::kClientSocket) >= 0;
  CloseDescriptorsFrom(handover::kClientSocket + 1);
  if (ready && fork() == 0) {
    const std::array<char*, 2> arguments{program.data(), nullptr};
    execv(program.c_str(), arguments.data());
  }
  _exit(0);
}

}  // namespace

Result<WardenLink> WardenLink::Start() {
  std::string program = TRY(FindOwnProgram("safehouse-warden"));
  auto ends = TRY(MakeSocketPair());
  WardenLink link;
  link.go_between_ = fork();
  if (link.go_between_ < 0) return FailWithErrno("cannot start", program);
  if (link.go_between_ == 0) StartDetached(program, ends.second.get());
  link.socket_ = std::move(ends.first);
  return link;
}

Result<> WardenLink::SendPolicy(const v1::Policy& policy) {
  const Result<> sent = SendFrame(socket_.get(), policy.SerializeAsString());
  return sent ? Result<>() : WardenGone(sent.error());
}

Result<> WardenLink::Send(const v1::WardenSetup& setup, const std::vector<int>& descriptors) {
  const Result<> sent = SendFrame(socket_.get(), setup.SerializeAsString(), descriptors);
  if (!sent) return WardenGone(sent.error());
  set_up_ = true;
  WaitForExit(go_between_);
  return {};
}

Result<> WardenLink::AwaitRecord() {
  const Result<Frame> frame = ReceiveFrame(socket_.get());
  if (!frame) return WardenGone(frame.error());
  v1::ControlResponse response;
  if (!response.ParseFromString(frame->bytes)) return WardenGone({"its answer is malformed", ""});
  if (!response.error().empty()) return Fail(response.error(), response.fix());
  return {};
}

Result<> WardenLink::HandOver(const std::vector<std::pair<std::string, int>>& descriptors) {
  v1::WardenHandover handover;
  std::vector<int> fds;
  for (const auto& [name, fd] : descriptors) {
    handover.add_descriptors(name);
    fds.push_back(fd);
  }
  const Result<> sent = SendFrame(socket_.get(), handover.SerializeAsString(), fds);
  // macOS may discard a socket that is in flight once the sender has closed its own copy.
  if (kIsDarwin && sent) (void)ReceiveFrame(socket_.get());
  socket_.Reset();
  return sent ? Result<>() : WardenGone(sent.error());
}

void WardenLink::Abandon(const Error& error) {
  v1::WardenHandover handover;
  handover.set_failure(error.cause);
  if (socket_ && set_up_) (void)SendFrame(socket_.get(), handover.SerializeAsString());
  socket_.Reset();
}

}  // namespace safehouse
