#include "sandbox/warden/watcher/json_changes.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// Once the changes to an agent's list of servers are reverted, none is left.
FUZZ_CHECK(WatchedJson) {
  constexpr std::string_view kBefore = R"({"s":{"a":{"command":"x"}},"p":{"/p":{"s":[1]}}})";
  const Strings keys{"s", "p.*.s"};
  const auto changes = CompareJsonMembers(kBefore, bytes, keys);
  if (!changes || changes->members.empty()) return;
  REQUIRE(CompareJsonMembers(kBefore, changes->reverted, keys).value().members.empty());
}

}  // namespace
}  // namespace safehouse
