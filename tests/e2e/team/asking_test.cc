// No answer gets round a team's ceiling.
#include "tests/e2e/asking/person.h"
#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

class TeamAsking : public TeamTest {
 protected:
  Person person{world};
};

TEST_F(TeamAsking, WhatTheCeilingClosesIsNeverAQuestion) {
  Sign(1,
       "[locked]\nfiles.deny = ['~/vault']\nforbid = ['wide-read', 'open-urls']\n"
       "network.mode = 'allowlist'\nnetwork.allow = ['api.example.test']\n");
  Join();
  person.Follow();
  world.environment["DISPLAY"] = ":99";
  EXPECT_TRUE(Refused(world.Confined("cat ~/vault/a"), kDeniedErrno));
  for (const char* wish : {"read ~/vault/a", "read ~", "connect other.example.test"}) {
    EXPECT_TRUE(Exited(world.Confined(Cat("safehouse ask ", wish, " --reason x")), 1, "team"))
        << wish;
  }
  EXPECT_TRUE(Exited(world.Confined("xdg-open https://api.example.test"), 1, "team acme"));
  EXPECT_THAT(person.Record(), IsEmpty());
  person.StartSession("out", "safehouse ask read ~/sdk --reason x");
  EXPECT_EQ(person.AwaitRequest()["target"], world.Path("~/sdk"));
}

TEST_F(TeamAsking, ATeamCanForbidAsking) {
  Sign(1, "locked.ask.enabled = false\n");
  Join();
  world.Write("~/.config/safehouse/policy.toml", "ask.enabled = true\n");
  person.Follow();
  EXPECT_TRUE(Refused(world.Confined("cat ~/sdk/a"), kDeniedErrno));
  EXPECT_TRUE(Exited(world.Confined("safehouse ask read ~/sdk --reason x"), 1, "asking is off"));
  EXPECT_THAT(person.Record(), IsEmpty());
}

}  // namespace
}  // namespace safehouse::test
