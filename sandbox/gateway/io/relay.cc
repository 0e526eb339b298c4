#include "sandbox/gateway/io/relay.h"

namespace safehouse::gateway {
namespace {

Task<bool> CopyToEnd(Stream& from, Stream& to) {
  const bool plain = !from.is_tls() && !to.is_tls();
  for (;;) {
    const bool written = co_await to.Write(from.input);
    if (!written) co_return false;
    from.input.clear();
    from.input.shrink_to_fit();
    Moved moved = plain ? Moved::kSome : Moved::kUnavailable;
    while (moved == Moved::kSome) moved = co_await MoveInKernel(from, to);
    if (moved == Moved::kFailed) co_return false;
    const bool filled = co_await from.Fill();
    if (!filled) co_return from.ended();
  }
}

Task<> RelayOneWay(Stream& from, Stream& to) {
  constexpr Millis kDrainTime{1000};
  const bool complete = co_await CopyToEnd(from, to);
  from.only_waits = true;
  if (!complete) {
    // The other direction may still hold the last words of the side that failed.
    from.SetDeadline(kDrainTime);
    to.SetDeadline(kDrainTime);
  }
  co_await to.EndWriting();
}

}  // namespace

Task<> Relay(Stream& client, Stream& server) {
  client.SetDeadline(kForever);
  server.SetDeadline(kForever);
  co_await (RelayOneWay(client, server) && RelayOneWay(server, client));
}

}  // namespace safehouse::gateway
