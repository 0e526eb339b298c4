#pragma once

#include <functional>
#include <string>

#include "sandbox/gateway/io/loop.h"
#include "sandbox/gateway/wire/dns.h"

namespace safehouse::gateway {

// Returns the response to a query that came from local port `client_port`.
using DnsHandler = std::function<Task<std::string>(const DnsQuery& query, uint16_t client_port)>;

// Answers on `socket`, which is bound to port 53 of every address and reports packets'
// destinations. Whichever server resolv.conf names, now or later, the answer comes from it.
Task<> ServeDns(UniqueFd socket, DnsHandler answer);

}  // namespace safehouse::gateway
