#include "sandbox/gateway/entrances.h"

#include "sandbox/gateway/http_proxy.h"
#include "sandbox/gateway/tunnel.h"
#include "sandbox/gateway/wire/credentials.h"
#include "sandbox/gateway/wire/socks.h"

namespace safehouse::gateway {
namespace {

template <typename T>
Task<Result<T>> ReceiveSocks(Stream& client, std::optional<Result<T>> (*take)(std::string&)) {
  for (;;) {
    std::optional<Result<T>> message = take(client.input);
    if (message) co_return std::move(*message);
    const bool filled = co_await client.Fill();
    if (!filled) co_return Fail("incomplete SOCKS message");
  }
}

Task<bool> LogInToSocks(const Session& session, Stream& client) {
  const auto offered = co_await ReceiveSocks(client, TakeSocksGreeting);
  if (!offered) co_return false;
  const bool trusted = session.config().own_namespace();
  const auto offers = [&](SocksMethod one) { return Contains(*offered, static_cast<char>(one)); };
  SocksMethod method = SocksMethod::kUnacceptable;
  if (offers(SocksMethod::kPassword)) method = SocksMethod::kPassword;
  if (offers(SocksMethod::kNone) && trusted) method = SocksMethod::kNone;
  const std::string choice = Cat(kSocksVersion, static_cast<char>(method));
  co_await client.Write(choice);
  if (method != SocksMethod::kPassword) co_return method == SocksMethod::kNone;
  const auto password = co_await ReceiveSocks(client, TakeSocksPassword);
  const bool accepted = password && (trusted || IsSameSecret(*password, session.config().token()));
  const std::string verdict = Cat('\1', accepted ? '\0' : '\1');
  co_await client.Write(verdict);
  co_return accepted;
}

Task<> ServeSocks(Session& session, Stream& client) {
  client.SetDeadline(session.stall_limit());
  const bool accepted = co_await LogInToSocks(session, client);
  if (!accepted) co_return;
  const auto requested = co_await ReceiveSocks(client, TakeSocksRequest);
  if (!requested) {
    session.Refuse(client, "request", "the proxy", requested.error());
    co_await client.SendFarewell(SocksReply(SocksStatus::kFailed));
    co_return;
  }
  const Endpoint endpoint = session.WithRealName(*requested);
  client.only_waits = client.input.empty();
  auto server = co_await OpenTunnel(session, client, endpoint);
  if (!server) {
    const bool refused = server.error().system_code == EACCES;
    const SocksStatus status = refused ? SocksStatus::kNotAllowed : SocksStatus::kUnreachable;
    co_await client.SendFarewell(SocksReply(status));
    co_return;
  }
  const std::string connected = SocksReply(SocksStatus::kConnected);
  co_await client.Write(connected);
  co_await CarryTunnel(session, client, endpoint, std::move(*server));
}

}  // namespace

Task<> ServeProxyClient(Session& session, Stream& client) {
  client.SetDeadline(session.stall_limit());
  const bool spoke = co_await client.Fill();
  if (!spoke) co_return;
  if (client.input.front() == kSocksVersion) {
    co_await ServeSocks(session, client);
    co_return;
  }
  const std::optional<Endpoint> requested = co_await ServeProxyRequests(session, client);
  if (!requested) co_return;
  const Endpoint endpoint = session.WithRealName(*requested);
  client.only_waits = client.input.empty();
  auto server = co_await OpenTunnel(session, client, endpoint);
  if (!server) {
    co_await SendFailure(client, server.error());
    co_return;
  }
  co_await client.Write("HTTP/1.1 200 Connection established\r\n\r\n");
  co_await CarryTunnel(session, client, endpoint, std::move(*server));
}

Task<> ServeCaughtClient(Session& session, Stream& client, Endpoint endpoint) {
  auto server = co_await OpenTunnel(session, client, endpoint);
  if (server) {
    co_await CarryTunnel(session, client, endpoint, std::move(*server));
  } else {
    client.ResetOnClose();
  }
}

}  // namespace safehouse::gateway
