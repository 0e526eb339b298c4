#include "sandbox/launch/warden_link.h"

#include "lib/base/unix_socket.h"
#include "lib/ipc/canonical.h"
#include "lib/ipc/locations.h"
#include "sandbox/launch/orphan.h"

namespace safehouse {
namespace {

Failure WardenGone(const Error& error) {
  return Fail(Cat("the warden did not start: ", error.cause), "run `safehouse doctor`");
}

}  // namespace

Result<WardenLink> WardenLink::Start() {
  const std::string program = TRY(FindOwnProgram("safehouse-warden"));
  auto ends = TRY(MakeSocketPair());
  TRY(StartOrphan(program, ends.second.get()));
  WardenLink link;
  link.socket_ = std::move(ends.first);
  return link;
}

Result<> WardenLink::SendPolicy(const v1::Policy& policy) {
  const Result<> sent = SendFrame(socket_.get(), CanonicalBytes(policy));
  return sent ? Result<>() : WardenGone(sent.error());
}

Result<> WardenLink::Send(const v1::WardenSetup& setup, const std::vector<int>& descriptors) {
  const Result<> sent = SendFrame(socket_.get(), setup.SerializeAsString(), descriptors);
  if (!sent) return WardenGone(sent.error());
  set_up_ = true;
  return {};
}

Result<> WardenLink::AwaitRecord() {
  if (on_record_) return {};
  const Result<Frame> frame = ReceiveFrame(socket_.get());
  if (!frame) return WardenGone(frame.error());
  v1::ControlResponse response;
  if (!response.ParseFromString(frame->bytes)) return WardenGone({"its answer is malformed", ""});
  if (!response.error().empty()) return Fail(response.error(), response.fix());
  on_record_ = true;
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
