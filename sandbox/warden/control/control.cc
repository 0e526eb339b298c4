#include "sandbox/warden/control/control.h"

#include <sys/socket.h>

#include <thread>

#include "lib/base/unix_socket.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

Result<> Carry(const v1::ControlRequest& request, const Session& session, Backend& backend,
               WritePeriods& periods) {
  if (request.has_grant_file()) {
    TRY(periods.Add(session.setup().state_directory(), request.grant_file()));
    return backend.Grant(request.grant_file());
  }
  if (request.has_grant_host()) return backend.network().Grant(request.grant_host());
  if (request.has_stop_grace_millis()) return {};
  return Fail("this session's warden cannot do that", "use --save, and start a new session");
}

void AnswerPeer(const UniqueFd& peer, Session& session, Backend& backend, WritePeriods& periods) {
  SetSocketTimeout(peer.get(), 5);
  const Result<Frame> frame = ReceiveFrame(peer.get());
  v1::ControlRequest request;
  if (!frame || !request.ParseFromString(frame->bytes)) return;
  // Whoever has given up waiting was told that it failed, so it must not take effect now.
  if (char more = 0; recv(peer.get(), &more, 1, MSG_PEEK | MSG_DONTWAIT) == 0) return;
  v1::ControlResponse response;
  if (const Result<> done = Carry(request, session, backend, periods); !done) {
    response.set_error(done.error().cause);
    response.set_fix(done.error().fix);
  }
  (void)SendFrame(peer.get(), response.SerializeAsString());
  if (request.has_stop_grace_millis()) {
    session.Stop(std::chrono::milliseconds(request.stop_grace_millis()));
  }
}

}  // namespace

void ServeControl(UniqueFd listener, Session& session, Backend& backend, WritePeriods& periods) {
  for (;;) {
    UniqueFd peer(accept(listener.get(), nullptr, nullptr));
    ExitIfShortOfDescriptors();
    if (!peer && errno != EINTR && errno != ECONNABORTED) return;
    std::thread(AnswerPeer, std::move(peer), std::ref(session), std::ref(backend),
                std::ref(periods))
        .detach();
  }
}

}  // namespace safehouse
