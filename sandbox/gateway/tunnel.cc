#include "sandbox/gateway/tunnel.h"

#include "sandbox/gateway/dialer.h"
#include "sandbox/gateway/http_proxy.h"
#include "sandbox/gateway/io/relay.h"
#include "sandbox/gateway/wire/http_message.h"
#include "sandbox/gateway/wire/opening.h"

namespace safehouse::gateway {
namespace {

// An address or localhost was granted as a whole, and an open network has nothing to slip past.
bool IsInspected(const Session& session, const Endpoint& endpoint) {
  return session.IsBrokered(endpoint) ||
         (session.policy().mode() == v1::NETWORK_MODE_ALLOWLIST && IsDomainName(endpoint.host));
}

// Nothing if the client leaves.
Task<std::optional<Opening>> AwaitOpening(const Session& session, Stream& client, Stream& server,
                                          bool server_may_start) {
  client.SetDeadline(session.idle_limit());
  Opening opening;
  if (client.input.empty()) {
    if (server_may_start) {
      const auto first = co_await (client.Readable() || server.Readable());
      // Neither a TLS server nor an HTTP one speaks first.
      opening.kind = Opening::Kind::kOther;
      if (first.index() == 1) co_return opening;
    }
    const bool started = co_await client.Fill();
    if (!started) co_return std::nullopt;
  }
  client.SetDeadline(session.stall_limit());
  for (;;) {
    opening = ClassifyOpening(client.input);
    if (opening.kind != Opening::Kind::kIncomplete) co_return opening;
    const bool filled = co_await client.Fill();
    if (!filled && client.timed_out()) co_return opening;
    if (!filled) co_return std::nullopt;
  }
}

Result<> CheckOpening(const Opening& opening, const Endpoint& endpoint, bool tls_port) {
  if (opening.kind == Opening::Kind::kIncomplete) return Fail("the TLS hello or request stalled");
  if (opening.kind == Opening::Kind::kMalformed) return Fail("the TLS hello is malformed");
  if (opening.kind == Opening::Kind::kOther && tls_port) {
    return Fail("only TLS, HTTP and SSH are carried to this port");
  }
  if (!opening.server_name.empty() && opening.server_name != endpoint.host) {
    return Fail(Cat("a TLS hello for ", opening.server_name, " was sent to ", endpoint.ToString()),
                "none: connect to the host that the hello names");
  }
  return {};
}

Task<> ServeBrokered(Session& session, Stream& client, Route route, StreamPtr server) {
  const Result<> secured =
      co_await client.StartTls(session.authority().NewServer(route.endpoint.host));
  if (secured) {
    co_await ServeTunnelledRequests(session, client, route, std::move(server));
    co_return;
  }
  Error error{Cat("the program did not accept the broker: ", secured.error().cause),
              "make it trust $SAFEHOUSE_CA_BUNDLE, or see --base-url-env in "
              "`safehouse secret set --help`"};
  if (secured.error().cause.find("no application protocol") != std::string::npos)
    error = {kSpeaksHttp2, kAvoidHttp2};
  session.Refuse(client, "tunnel", route.endpoint.ToString(), error);
}

}  // namespace

Task<Result<StreamPtr>> OpenTunnel(Session& session, const Stream& client, Endpoint endpoint) {
  if (endpoint.port != 80 || !IsInspected(session, endpoint)) {
    co_return co_await Dial(session, client, endpoint, false);
  }
  const auto listed = co_await session.Admit(client, endpoint);
  if (!listed) co_return Failure(listed.error());
  co_return StreamPtr();
}

Task<> CarryTunnel(Session& session, Stream& client, Endpoint endpoint, StreamPtr server) {
  client.only_waits = false;
  Route route{endpoint};
  if (!server) {
    co_await ServeTunnelledRequests(session, client, route, nullptr);
    co_return;
  }
  const bool brokered = session.IsBrokered(endpoint);
  const bool tls_port = brokered || endpoint.port == 443;
  std::optional<Opening> opening;
  if (IsInspected(session, endpoint) && (tls_port || server->input.empty())) {
    opening = co_await AwaitOpening(session, client, *server, !tls_port);
    if (!opening) co_return;
    const Result<> checked = CheckOpening(*opening, endpoint, tls_port);
    if (!checked) {
      session.Refuse(client, "tunnel", endpoint.ToString(), checked.error());
      client.ResetOnClose();
      co_return;
    }
  }
  if (opening && opening->kind == Opening::Kind::kHttp) {
    // Plain requests go to the machine's proxy whole, or directly, but never through its tunnel.
    if (UpstreamFor(session, endpoint, true) != nullptr) server.reset();
    co_await ServeTunnelledRequests(session, client, route, std::move(server));
  } else if (opening && opening->kind == Opening::Kind::kTls && brokered) {
    route.tls = true;
    co_await ServeBrokered(session, client, route, std::move(server));
  } else {
    co_await Relay(client, *server);
  }
}

}  // namespace safehouse::gateway
