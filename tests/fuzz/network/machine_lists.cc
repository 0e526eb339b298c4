#include "sandbox/gateway/wire/machine_lists.h"

#include "tests/fuzz/fuzz.h"

namespace safehouse::gateway {
namespace {

FUZZ_CHECK(ResolverFile) {
  for (const std::string& domain : SearchDomainsIn(bytes)) {
    REQUIRE(ParseHostName(domain).value_or("") == domain);
  }
  REQUIRE(Contains(SearchDomainsIn(Cat(bytes, "\r\nsearch\ta.test\tb.test")), "b.test"));
}

FUZZ_CHECK(NoProxy) {
  if (!MatchesNoProxy(bytes, {"www.example.test", 443})) return;
  REQUIRE(bytes.ends_with('*') || ToLower(bytes).find("test") != std::string::npos);
}

}  // namespace
}  // namespace safehouse::gateway
