#include "sandbox/warden/control/control.h"

#include <sys/socket.h>

#include <csignal>

#include "lib/base/unix_socket.h"

namespace safehouse {
namespace {

void StopProcesses(Backend& backend, std::chrono::milliseconds grace) {
  for (const pid_t pid : backend.Processes()) {
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);  // a stopped process would never see it
  }
  std::this_thread::sleep_for(grace);
  // The warden exits with the last of them, which is what ends this loop.
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    for (const pid_t pid : backend.Processes()) kill(pid, SIGKILL);
  }
}

Result<> Carry(const v1::ControlRequest& request, Backend& backend) {
  if (request.has_grant_file()) return backend.Grant(request.grant_file());
  if (request.has_grant_host()) return backend.network().Grant(request.grant_host());
  if (request.has_stop_grace_millis()) return {};
  return Fail("this session's warden cannot do that", "use --save, and start a new session");
}

}  // namespace

void ServeControl(UniqueFd listener, Backend& backend) {
  for (;;) {
    const UniqueFd peer(accept(listener.get(), nullptr, nullptr));
    if (!peer && errno != EINTR && errno != ECONNABORTED) return;
    SetSocketTimeout(peer.get(), 5);
    const Result<Frame> frame = ReceiveFrame(peer.get());
    v1::ControlRequest request;
    if (!frame || !request.ParseFromString(frame->bytes)) continue;
    v1::ControlResponse response;
    if (const Result<> done = Carry(request, backend); !done) {
      response.set_error(done.error().cause);
      response.set_fix(done.error().fix);
    }
    (void)SendFrame(peer.get(), response.SerializeAsString());
    if (request.has_stop_grace_millis()) {
      const std::chrono::milliseconds grace(request.stop_grace_millis());
      std::thread(StopProcesses, std::ref(backend), grace).detach();
    }
  }
}

}  // namespace safehouse
