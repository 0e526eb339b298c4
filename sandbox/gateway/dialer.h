#pragma once

#include "sandbox/gateway/session.h"
#include "sandbox/gateway/wire/http_message.h"

// Every connection out of the gateway is made here, and only after the policy has allowed it.
namespace safehouse::gateway {

// The machine's proxy for `endpoint`; null if it is reached directly.
const v1::UpstreamProxy* UpstreamFor(const Session& session, const Endpoint& endpoint,
                                     bool plain_http);

// Checks the name, resolves it, checks the addresses and connects to one of those. With
// `plain_http`, the result may be a connection to UpstreamFor that expects whole URLs. A refusal
// has the code EACCES.
Task<Result<StreamPtr>> Dial(Session& session, const Stream& client, Endpoint endpoint,
                             bool plain_http);

// Asks the HTTP proxy at the other end of `proxy` for a tunnel.
Task<Result<>> RequestTunnel(Stream& proxy, Endpoint endpoint, std::string credentials);

// Fails with EPIPE if the stream ends, and with ETIMEDOUT at its deadline.
Task<Result<>> ReceiveHead(Stream& stream, HttpReader& reader);

}  // namespace safehouse::gateway
