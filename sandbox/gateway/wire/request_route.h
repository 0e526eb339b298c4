#pragma once

#include <optional>
#include <string>

#include "lib/base/result.h"
#include "lib/policy/host_name.h"
#include "sandbox/gateway/wire/http_message.h"

namespace safehouse::gateway {

// Where a request is to go.
struct Route {
  Endpoint endpoint;
  bool tls = false;

  bool operator==(const Route&) const = default;
};

// Finds the one server that `request` names, and leaves its target as a path. Inside a `tunnel`,
// that must be the tunnel's; elsewhere the target must be a whole URL. Fails with EACCES if the
// request names two servers.
Result<Route> RouteRequest(HttpHead& request, const std::optional<Route>& tunnel);

// Rewrites a request for /TOKEN/HOST:PORT/PATH into one for https://HOST:PORT/PATH. False, with
// nothing changed, if it is not of that form.
bool ExpandBaseUrl(HttpHead& request, std::string_view token);

// Removes what was meant for this hop alone. Returns whether the request asks for a WebSocket: the
// only upgrade kept, since HTTP/2 would carry requests that nobody checks.
bool PrepareForwarding(HttpHead& request, bool keep_alive);

}  // namespace safehouse::gateway
