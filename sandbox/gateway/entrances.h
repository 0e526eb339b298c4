#pragma once

#include "sandbox/gateway/session.h"

// The ways in which a session's connection arrives.
namespace safehouse::gateway {

// On the proxy's port, which speaks both HTTP and SOCKS5.
Task<> ServeProxyClient(Session& session, Stream& client);

// From a program that believes it has connected to `endpoint` itself.
Task<> ServeCaughtClient(Session& session, Stream& client, Endpoint endpoint);

}  // namespace safehouse::gateway
