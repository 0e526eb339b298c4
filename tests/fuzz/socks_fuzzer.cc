#include "gateway/wire/socks.h"
#include "tests/fuzz/fuzz.h"

using namespace safehouse;
using namespace safehouse::gateway;

FUZZ_TARGET(bytes) {
  std::string input(bytes);
  if (!TakeSocksGreeting(input) || !TakeSocksPassword(input)) return;
  const auto request = TakeSocksRequest(input);
  Require(bytes.ends_with(input));
  if (!request || !*request) return;
  Require(ParseEndpoint((*request)->ToString()).value_or(Endpoint{}) == **request);
}
