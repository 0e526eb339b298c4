#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

TEST_F(TeamTest, TheUsersSetUpPassesNoLock) {
  world.Setup("git config --global commit.template ~/vault/a");
  world.environment["GIT_SSL_CAINFO"] = world.Path("~/sdk/a");
  world.environment["GIT_PAGER"] = "cat";
  const std::string script = "echo $GIT_SSL_CAINFO $GIT_PAGER; cat ~/vault/a ~/sdk/a";
  EXPECT_EQ(world.Confined(script).out, world.Path("~/sdk/a") + " cat\nvaultsdk");
  Sign(7, "locked.files.deny = ['~/vault']\nlocked.env.deny = ['GIT_SSL_*']\n");
  Join();
  const ProcessOutput output = world.Confined(script);
  EXPECT_TRUE(Refused(output, kDeniedErrno));
  EXPECT_EQ(output.out, "cat\n");
}

}  // namespace
}  // namespace safehouse::test
