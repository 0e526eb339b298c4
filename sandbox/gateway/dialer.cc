#include "sandbox/gateway/dialer.h"

#include <netdb.h>

#include "sandbox/gateway/io/sockets.h"
#include "sandbox/gateway/wire/credentials.h"
#include "sandbox/gateway/wire/http_message.h"
#include "sandbox/gateway/wire/machine_lists.h"

namespace safehouse::gateway {
namespace {

using Addresses = std::vector<IpAddress>;

constexpr std::chrono::seconds kLookupLifetime{30};
constexpr size_t kMaxRememberedLookups = 1024;
// How long to try one address while others remain.
constexpr Millis kFallbackDelay{2000};

struct Lookup {
  Addresses addresses;
  std::chrono::steady_clock::time_point expires;
};

std::map<std::string, Lookup>& RememberedLookups() {
  static std::map<std::string, Lookup> lookups;
  return lookups;
}

Addresses AskSystemResolver(const std::string& name) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  Addresses addresses;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    SocketAddress address;
    std::memcpy(address.data(), entry->ai_addr, entry->ai_addrlen);
    addresses.push_back(IpOf(address));
  }
  freeaddrinfo(found);
  return addresses;
}

// Behind a proxy outside names often never resolve, and `remember_failure` saves asking again.
Task<Addresses> Resolve(const Session& session, std::string host, bool remember_failure) {
  Addresses addresses;
  auto known = PinnedAddress(session.policy(), host);
  if (!known) known = IpAddress::Parse(host);
  if (known) addresses.push_back(*known);
  if (!known && host == kLocalhost) {
    for (const IpAddress& address : LoopbackAddresses()) addresses.push_back(address);
  }
  if (!addresses.empty()) co_return addresses;

  const auto now = std::chrono::steady_clock::now();
  const auto remembered = RememberedLookups().find(host);
  if (remembered != RememberedLookups().end() && remembered->second.expires > now) {
    co_return remembered->second.addresses;
  }
  const std::function<void()> ask = [&] { addresses = AskSystemResolver(host); };
  co_await RunBlocking(ask);
  if (RememberedLookups().size() >= kMaxRememberedLookups) RememberedLookups().clear();
  if (remember_failure || !addresses.empty()) {
    RememberedLookups()[host] = {addresses, now + kLookupLifetime};
  }
  co_return addresses;
}

Task<Result<StreamPtr>> ConnectToAny(const Session& session, Endpoint server, Addresses addresses) {
  std::string why = "its name does not resolve";
  for (const IpAddress& address : addresses) {
    const SocketAddress target = ToSocketAddress(address, server.port);
    const Millis limit = &address == &addresses.back() ? 2 * session.stall_limit() : kFallbackDelay;
    auto stream = co_await Connect(NewTcpSocket(target), target, limit);
    if (stream) co_return stream;
    why = stream.error().cause;
    // Try this address last from now on, as on a network whose IPv6 is broken.
    const auto lookup = RememberedLookups().find(server.host);
    if (lookup == RememberedLookups().end()) continue;
    Addresses& order = lookup->second.addresses;
    std::stable_partition(order.begin(), order.end(),
                          [&](const IpAddress& other) { return other != address; });
  }
  co_return Fail(Cat("cannot reach ", server.ToString(), ": ", why));
}

Result<Addresses> KeepAllowed(Session& session, const v1::NetworkPolicy& policy,
                              const Stream& client, const Endpoint& endpoint, Addresses addresses,
                              bool all_or_none) {
  std::optional<HostVerdict> refusal;
  std::erase_if(addresses, [&](const IpAddress& address) {
    const HostVerdict verdict = DecideAddress(policy, endpoint, address);
    if (!verdict.allowed && !refusal) refusal = verdict;
    return !verdict.allowed;
  });
  if (refusal && (addresses.empty() || all_or_none)) {
    return session.Refuse(client, endpoint, *refusal);
  }
  return addresses;
}

Task<Result<StreamPtr>> ConnectUpstream(Session& session, const Stream& client,
                                        const v1::UpstreamProxy& upstream, Endpoint endpoint,
                                        bool plain_http) {
  const Endpoint proxy{upstream.host(), static_cast<uint16_t>(upstream.port())};
  const Addresses addresses = co_await Resolve(session, proxy.host, false);
  auto stream = co_await ConnectToAny(session, proxy, addresses);
  if (!stream) co_return Fail(stream.error().cause, "check the machine's proxy variables");
  if (plain_http) co_return stream;
  (*stream)->SetDeadline(3 * session.stall_limit());
  const auto tunnel = co_await RequestTunnel(**stream, endpoint, upstream.credentials());
  if (!tunnel && tunnel.error().system_code == EACCES)
    co_return session.RefuseLogin(client, endpoint);
  if (!tunnel) co_return Failure(tunnel.error());
  (*stream)->SetDeadline(kForever);
  co_return stream;
}

}  // namespace

const v1::UpstreamProxy* UpstreamFor(const Session& session, const Endpoint& endpoint,
                                     bool plain_http) {
  const v1::GatewayConfig& config = session.config();
  const v1::UpstreamProxy& proxy = plain_http ? config.http_proxy() : config.https_proxy();
  if (proxy.host().empty()) return nullptr;
  const auto address = IpAddress::Parse(endpoint.host);
  const bool local = endpoint.host == kLocalhost ||
                     PinnedAddress(session.policy(), endpoint.host) ||
                     (address && ScopeOf(*address) != AddressScope::kPublic);
  const auto exempts = [&](const std::string& entry) { return MatchesNoProxy(entry, endpoint); };
  const bool exempt = std::any_of(config.no_proxy().begin(), config.no_proxy().end(), exempts);
  return local || exempt ? nullptr : &proxy;
}

Task<Result<StreamPtr>> Dial(Session& session, const Stream& client, Endpoint endpoint,
                             bool plain_http) {
  const auto policy = co_await session.Admit(client, endpoint);
  if (!policy) co_return Failure(policy.error());
  const v1::UpstreamProxy* upstream = UpstreamFor(session, endpoint, plain_http);
  const Addresses resolved = co_await Resolve(session, endpoint.host, upstream != nullptr);
  // A proxy picks the address itself, so each that it might pick has to pass.
  const auto allowed =
      KeepAllowed(session, **policy, client, endpoint, resolved, upstream != nullptr);
  if (!allowed) co_return Failure(allowed.error());
  Result<StreamPtr> stream;
  if (upstream == nullptr) {
    stream = co_await ConnectToAny(session, endpoint, *allowed);
  } else {
    stream = co_await ConnectUpstream(session, client, *upstream, endpoint, plain_http);
  }
  if (stream) {
    (*stream)->traffic = &session.TrafficTo(endpoint);
    ++(*stream)->traffic->connections;
  }
  co_return stream;
}

Task<Result<>> RequestTunnel(Stream& proxy, Endpoint endpoint, std::string credentials) {
  HttpHead request;
  request.method = "CONNECT";
  request.target = endpoint.ToString();
  request.headers.push_back({"Host", request.target});
  if (!credentials.empty()) {
    request.headers.push_back({"Proxy-Authorization", EncodeBasic(credentials)});
  }
  const std::string text = request.Serialize();
  co_await proxy.Write(text);
  HttpReader response(HttpReader::Kind::kResponseToHead);
  const auto received = co_await ReceiveHead(proxy, response);
  if (received && response.head().status / 100 == 2) co_return Result<>();
  const std::string answer =
      received ? Cat(response.head().status, " ", response.head().reason) : received.error().cause;
  co_return Failure({Cat("the proxy did not connect to ", request.target, ": ", answer), "",
                     response.head().status == kProxyWantsLogin ? EACCES : 0});
}

Task<Result<>> ReceiveHead(Stream& stream, HttpReader& reader) {
  for (;;) {
    const Result<bool> complete = reader.ReadHead(stream.input);
    if (!complete) co_return Failure(complete.error());
    if (*complete) co_return Result<>();
    const bool filled = co_await stream.Fill();
    if (!filled) {
      co_return FailWithCode(stream.timed_out() ? ETIMEDOUT : EPIPE, "incomplete HTTP headers");
    }
  }
}

}  // namespace safehouse::gateway
