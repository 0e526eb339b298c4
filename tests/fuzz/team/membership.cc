#include "daemon/teams/memberships.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(Membership) {
  fuzz::WriteScratch("teams/a.toml", bytes);
  const auto teams = ListMemberships(fuzz::ScratchFolder());
  if (!teams) return;
  REQUIRE(SaveMembership(fuzz::ScratchFolder(), teams->back()));
  const Membership again = ListMemberships(fuzz::ScratchFolder()).value().back();
  REQUIRE(again.source == teams->back().source && again.key == teams->back().key);
}

}  // namespace
}  // namespace safehouse
