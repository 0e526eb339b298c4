#include "sandbox/gateway/wire/socks.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::gateway {
namespace {

FUZZ_CHECK(Socks) {
  std::string input(bytes);
  if (!TakeSocksGreeting(input) || !TakeSocksPassword(input)) return;
  const auto request = TakeSocksRequest(input);
  REQUIRE(bytes.ends_with(input));
  if (!request || !*request) return;
  REQUIRE(ParseEndpoint((*request)->ToString()).value_or(Endpoint{}) == **request);
}

}  // namespace
}  // namespace safehouse::gateway
