#include <arpa/inet.h>

#include "core/host_address.h"
#include "core/host_name.h"
#include "tests/fuzz/fuzz.h"

using namespace safehouse;

FUZZ_TARGET(bytes) {
  for (const auto& endpoint :
       {ParseEndpoint(bytes), ParseEndpointPattern(bytes), ParseServerUrl(bytes)}) {
    if (!endpoint) continue;
    Require(ParseEndpointPattern(endpoint->ToString()).value_or(Endpoint{}) == *endpoint);
    // What we take for a name, the C library must not take for an address.
    in_addr ignored{};
    Require(!IsDomainName(endpoint->host) || inet_aton(endpoint->host.c_str(), &ignored) == 0);
  }
}
