#include "sandbox/gateway/wire/dns.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::gateway {
namespace {

FUZZ_CHECK(Dns) {
  const auto query = ParseDnsQuery(bytes);
  if (!query) return;
  const std::string response = DnsResponse(*query, DnsStatus::kFound, IpAddress::FromV4(1));
  // It fits the smallest UDP answer, and is never itself answered.
  REQUIRE(response.size() <= 512 && !ParseDnsQuery(response));
}

}  // namespace
}  // namespace safehouse::gateway
