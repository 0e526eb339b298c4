#pragma once

#include "sandbox/gateway/session.h"

namespace safehouse::gateway {

// The first half of a tunnel: refuses `endpoint`, or connects to it. The result is null for a port
// that carries only HTTP, where each request finds its own connection.
Task<Result<StreamPtr>> OpenTunnel(Session& session, const Stream& client, Endpoint endpoint);

// Carries the tunnel. Servers often share an address, so the TLS name or the Host headers in it
// must be those of `endpoint`. TLS is opened only where a secret is bound.
Task<> CarryTunnel(Session& session, Stream& client, Endpoint endpoint, StreamPtr server);

}  // namespace safehouse::gateway
