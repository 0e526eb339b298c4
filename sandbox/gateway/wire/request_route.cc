#include "sandbox/gateway/wire/request_route.h"

#include "lib/base/strings.h"
#include "sandbox/gateway/wire/credentials.h"

namespace safehouse::gateway {
namespace {

uint16_t DefaultPort(bool tls) { return tls ? 443 : 80; }

std::string HostHeaderFor(const Route& route) {
  const bool is_default = route.endpoint.port == DefaultPort(route.tls);
  return (is_default ? Endpoint{route.endpoint.host} : route.endpoint).ToString();
}

Failure TwoServers(const Endpoint& named, const Endpoint& reached) {
  return Failure({Cat("a request for ", named.ToString(), " was sent to ", reached.ToString()),
                  "none: connect to the host that the request names", EACCES});
}

Result<Route> TakeUrlPrefix(std::string& target) {
  const std::string scheme = ToLower(target.substr(0, target.find("://")));
  if ((scheme != "http" && scheme != "https") || scheme.size() == target.size()) {
    return Fail("bad HTTP: a request to a proxy needs a whole http or https URL");
  }
  const bool tls = scheme == "https";
  const size_t start = scheme.size() + 3;
  const size_t end = std::min(target.find_first_of("/?", start), target.size());
  const Endpoint endpoint = TRY(ParseEndpoint(target.substr(start, end - start), DefaultPort(tls)));
  target.erase(0, end);
  if (!target.starts_with('/')) target.insert(0, "/");
  return Route{endpoint, tls};
}

}  // namespace

Result<Route> RouteRequest(HttpHead& request, const std::optional<Route>& tunnel) {
  if (request.method == "CONNECT") return Fail("bad HTTP: CONNECT must open a connection");
  const bool has_path = request.target.starts_with('/') || request.target == "*";
  Route route = tunnel && has_path ? *tunnel : TRY(TakeUrlPrefix(request.target));
  if (tunnel && route != *tunnel) return TwoServers(route.endpoint, tunnel->endpoint);
  if (request.Count("host") == 0) {
    request.headers.push_back({"Host", HostHeaderFor(route)});
    return route;
  }
  const Endpoint named = TRY(ParseEndpoint(request.Value("host"), route.endpoint.port));
  if (named != route.endpoint) return TwoServers(named, route.endpoint);
  return route;
}

bool ExpandBaseUrl(HttpHead& request, std::string_view token) {
  const std::string_view target = request.target;
  const size_t rest = token.size() + 2;
  if (target.size() <= rest || !IsSameSecret(target.substr(0, rest), Cat("/", token, "/"))) {
    return false;
  }
  request.target = Cat("https://", target.substr(rest));
  request.Remove("host");
  return true;
}

bool PrepareForwarding(HttpHead& request, bool keep_alive) {
  const bool websocket =
      request.Count("upgrade") == 1 && ToLower(request.Value("upgrade")) == "websocket";
  // Connection is written anew, since it could tell a later hop to drop a header that we checked.
  for (const std::string_view name : {"connection", "proxy-connection", "proxy-authorization",
                                      "keep-alive", "te", "trailer", "http2-settings"}) {
    request.Remove(name);
  }
  if (!websocket) request.Remove("upgrade");
  request.headers.push_back(
      {"Connection", websocket ? "Upgrade" : (keep_alive ? "keep-alive" : "close")});
  return websocket;
}

}  // namespace safehouse::gateway
