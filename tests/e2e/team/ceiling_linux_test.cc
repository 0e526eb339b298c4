// What a team locks, where only Linux has the thing that is locked.
#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

TEST_F(TeamTest, TheCeilingBindsViews) {
  world.Write(".env", "NAME=Acme\n");
  world.Write("~/reveal.toml", "redact.reveal = ['NAME']");
  const auto revealed = [&] {
    return world.Confined("cat .env", {"--policy", world.Path("~/reveal.toml")});
  };
  EXPECT_EQ(revealed().out, "NAME=Acme\n");
  Sign(7, "locked.forbid = ['project-secrets']\n");
  Join();
  EXPECT_TRUE(Exited(revealed(), 125, "team acme v7"));
  EXPECT_EQ(world.Confined("cat .env").out, "NAME=redacted-by-safehouse\n");
  Sign(8, "locked.redact.mode = 'refuse'\n");
  world.Setup("safehouse team sync");
  world.Write("~/view.toml", "redact.mode = 'view'");
  EXPECT_TRUE(Refused(world.Confined("cat .env", {"--policy", world.Path("~/view.toml")}), EACCES));
}

}  // namespace
}  // namespace safehouse::test
