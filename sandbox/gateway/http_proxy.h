#pragma once

#include "sandbox/gateway/session.h"
#include "sandbox/gateway/wire/request_route.h"

namespace safehouse::gateway {

// Serves requests to the proxy's port, checking each. Returns the target of a CONNECT, which it
// leaves unanswered, or nothing once the connection is over.
Task<std::optional<Endpoint>> ServeProxyRequests(Session& session, Stream& client);

// Serves requests inside a tunnel, all of which must be for `route`. `server` may be null, or a
// connection to it on which nothing has been sent.
Task<> ServeTunnelledRequests(Session& session, Stream& client, Route route, StreamPtr server);

// Answers 403 for a refusal and 502 for any other failure, and ends the connection.
Task<> SendFailure(Stream& client, Error error);

}  // namespace safehouse::gateway
