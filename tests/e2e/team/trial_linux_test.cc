#include <set>

#include "lib/base/paths.h"
#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

class TrialTest : public EverySettingTest {
 protected:
  void Try(const std::string& rules) const {
    world.Write("~/acme/team.toml", "name = 'acme'\nversion = 1\n" + rules);
    world.Write("~/legal/a", "contract");
    world.Write("~/sdk/a", "sdk");
    world.Setup(
        "safehouse team keygen ~/key && safehouse team sign ~/acme --key ~/key && "
        "safehouse team join ~/acme --key ~/key.pub");
  }

  // Each as "OPERATION TARGET".
  std::set<std::string> WouldRefuse() const {
    EXPECT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
    std::set<std::string> found;
    for (const Json& record : world.Query({"denials", "--trial", "--session", "last"})) {
      EXPECT_EQ(record["refused"], false);
      EXPECT_THAT(record["rule"], HasSubstr("team acme v1"));
      found.insert(Cat(record.value("operation", ""), " ",
                       AbbreviateHome(record.value("target", ""), world.home)));
    }
    return found;
  }
};
IN_EVERY_SETTING(TrialTest);

TEST_P(TrialTest, RecordsReadsAndWritesAndRefusesNone) {
  Try("[trial]\nfiles.deny = ['~/legal', './private']\nfiles.readonly = ['./ci']\n");
  world.Write("private/plan", "plan");
  world.Write("ci/job", "job");
  const ProcessOutput output = world.Confined(
      "set -e; cat ~/legal/a ~/sdk/a private/plan ci/job; echo >>ci/job; echo >free; mv free "
      "ci/new; "
      "cat $SAFEHOUSE_DENIALS",
      {"--add-dirs-ro", world.home + "/legal:" + world.home + "/sdk"});
  ASSERT_TRUE(Succeeded(output));
  EXPECT_EQ(output.out, "contractsdkplanjob");
  EXPECT_THAT(WouldRefuse(),
              ElementsAre("other the launch", "read ~/legal/a", "read ~/project/private/plan",
                          "write ~/project/ci/job", "write ~/project/ci/new"));
  EXPECT_EQ(world.Query({"sessions"}).back()["listed_denial_count"], 0);

  const Json why = world.Query({"why", "read", "private/plan"}).at(0);
  EXPECT_EQ(why["allowed"], true);
  EXPECT_THAT(why["trial"], HasSubstr("would be refused: locked deny"));
  // What is closed anyway is a real refusal, and nothing more.
  EXPECT_TRUE(Refused(world.Confined("cat ~/legal/a"), {kDeniedErrno, ENOENT}));
  EXPECT_THAT(WouldRefuse(), IsEmpty());
}

TEST_P(TrialTest, RecordsEachReasonToRefuseALaunchAndEachUnlistedProgram) {
  Try("[trial]\nforbid = ['ssh']\nenv.deny = ['AWS_*']\ncommands.allow = ['cat']\nfiles.deny = "
      "['~/link']\n");
  world.Setup("ln -s legal ~/link");
  world.environment["AWS_TOKEN"] = "token";
  const ProcessOutput output = world.Confined(
      "cat ~/legal/a; printenv AWS_TOKEN; true",
      {"--enable=ssh", "--env-pass=AWS_TOKEN", "--add-dirs-ro", world.home + "/legal"});
  EXPECT_EQ(output.out, "contracttoken\n");
  EXPECT_THAT(WouldRefuse(),
              ElementsAre("exec /usr/bin/printenv", "other the launch", "read ~/legal/a"));
  EXPECT_THAT(world.Setup("safehouse denials --trial"),
              ::testing::AllOf(
                  HasSubstr("`ssh` (--enable) is forbidden"), HasSubstr("passing AWS_TOKEN"),
                  HasSubstr("reading ~/legal (--add-dirs-ro)"), HasSubstr("[trial: not refused]")));
}

TEST_P(TrialTest, OnceATrackedFolderIsLockedGitDoesNotCommitItsDeletion) {
  world.Write("fixtures/customers", "names");
  world.Setup(
      "git init -q; git config user.name a; git config user.email a@example.com; git add -A; git "
      "commit -qm one");
  Try("locked.files.deny = ['./fixtures']\n");
  EXPECT_TRUE(Refused(world.Confined("cat fixtures/customers"), kDeniedErrno));
  EXPECT_TRUE(Succeeded(world.Confined("echo >new; git add -A; git commit -qam two")));
  EXPECT_EQ(world.Setup("git ls-tree -r --name-only HEAD"), "fixtures/customers\nnew\n");
}

TEST_P(TrialTest, AnExceptionInsideALockedFolderHoldsFromASubfolderToo) {
  world.Write("fixtures/closed", "closed");
  world.Write("fixtures/open/a", "open");
  world.Setup("git init -q; git remote add origin git@git.example.com:acme/app; mkdir sub");
  Try("locked.files.deny = ['./fixtures']\n[[exception]]\nremote = 'git.example.com/acme/app'\n"
      "expires = 2999-01-01\nwhy = 'w'\nfiles.read = ['./fixtures/open']\n");
  EXPECT_EQ(world.Confined("cat fixtures/open/a").out, "open");
  EXPECT_TRUE(Refused(world.Confined("cat fixtures/closed"), {kDeniedErrno, ENOENT}));
  EXPECT_EQ(
      world.Setup(
          "cd sub; safehouse run --repo --add-dirs-ro ../fixtures/open -- cat ../fixtures/open/a"),
      "open");
}

TEST_F(TeamTest, PreviewReplaysPastSessionsAndSaysWhatItCannotKnow) {
  ASSERT_TRUE(Succeeded(world.Confined("mkdir ci; echo >ci/job; cat ~/vault/a",
                                       {"--add-dirs-ro", world.home + "/vault"})));
  ASSERT_TRUE(Succeeded(world.Confined("printenv HOME; true", {"--enable=ssh"})));
  ASSERT_TRUE(Succeeded(world.Confined("true")));
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
  const auto preview = [&](const std::string& rules) {
    world.Write(world.root + "/acme/team.toml", "name = 'acme'\nversion = 2\n" + rules);
    return world.Query({"team", "preview", world.root + "/acme"}).at(0);
  };
  const Json harmless = preview("locked.files.deny = ['~/legal']\n");
  EXPECT_EQ(harmless["sessions"], 3);
  EXPECT_EQ(harmless["affected_sessions"], 0);

  const Json strict = preview(
      "locked.files.deny = ['~/vault']\nlocked.files.readonly = ['./ci']\n"
      "trial.forbid = ['ssh']\ntrial.commands.allow = ['cat', 'mkdir']\n");
  EXPECT_EQ(strict["affected_sessions"], 2);
  EXPECT_THAT(
      strict["refusals"].dump(),
      ::testing::AllOf(HasSubstr("reading ~/vault (--add-dirs-ro) is forbidden by team acme v2"),
                       HasSubstr("project/ci/job"), HasSubstr("forbid ssh"),
                       HasSubstr("/usr/bin/printenv"), Not(HasSubstr("/usr/bin/cat"))));
  EXPECT_THAT(strict["unknown"].dump(), HasSubstr("reads are not recorded (1 session)"));
  EXPECT_THAT(world.Query({"team", "status"}), IsEmpty());
}

}  // namespace

}  // namespace safehouse::test
