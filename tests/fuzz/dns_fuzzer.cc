#include "gateway/wire/dns.h"
#include "tests/fuzz/fuzz.h"

using namespace safehouse;
using namespace safehouse::gateway;

FUZZ_TARGET(bytes) {
  const auto query = ParseDnsQuery(bytes);
  if (!query) return;
  const std::string response = DnsResponse(*query, DnsStatus::kFound, IpAddress::FromV4(1));
  // It fits the smallest UDP answer, and is never itself answered.
  Require(response.size() <= 512 && !ParseDnsQuery(response));
}
