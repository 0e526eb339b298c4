#include <arpa/inet.h>

#include "lib/policy/host_address.h"
#include "lib/policy/host_rules.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(HostName) {
  for (const auto& endpoint :
       {ParseEndpoint(bytes), ParseEndpointPattern(bytes), ParseServerUrl(bytes)}) {
    if (!endpoint) continue;
    REQUIRE(ParseEndpointPattern(endpoint->ToString()).value_or(Endpoint{}) == *endpoint);
    // What we take for a name, the C library must not take for an address.
    in_addr ignored{};
    REQUIRE(!IsDomainName(endpoint->host) || inet_aton(endpoint->host.c_str(), &ignored) == 0);
  }
}

FUZZ_CHECK(HostRule) {
  const auto rule = ParseHostRule(bytes);
  if (!rule) return;
  const auto again = ParseHostRule(HostRuleTarget(*rule));
  REQUIRE(again && Includes(*again, *rule) && Includes(*rule, *again));
}

FUZZ_CHECK(Address) {
  const auto address = IpAddress::Parse(bytes);
  if (!address) return;
  REQUIRE(IpAddress::Parse(address->ToString()) == address);
  // However it is spelled, a host name stays in its scope.
  const auto host = ParseHostName(bytes);
  if (!host || *host == kLocalhost) return;
  const auto named = IpAddress::Parse(*host);
  REQUIRE(named && ScopeOf(*named) == ScopeOf(*address));
}

}  // namespace
}  // namespace safehouse
