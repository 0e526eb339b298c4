// What a team locks, against real sessions.
#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

TEST_F(TeamTest, TheCeilingHoldsAgainstOptionsFilesAndSeatbeltText) {
  world.Setup("safehouse run -- true");
  Sign(7, kLocksVault);
  Join();
  world.Write("file.sb", "(allow file-read* (home-subpath \"/vault\"))");
  world.Write("wide.sb", "(allow file-read* file-write* (subpath HOME_DIR))");
  world.Write("mach.sb", "(allow mach-lookup)");
  world.Write("~/p.toml", "files.read = ['~/vault']");
  world.Write(".safehouse", "add-dirs=~/vault\n");
  for (const char* command :
       {"safehouse run --enable docker true", "safehouse run --add-dirs-ro ~/vault true",
        "SAFEHOUSE_ADD_DIRS=~/vault safehouse run true", "safehouse run --workdir ~/vault true",
        "safehouse run --policy ~/p.toml true", "safehouse run --trust-workdir-config true",
        "safehouse run --append-profile file.sb true",
        "safehouse profile --target darwin --append-profile file.sb",
        "safehouse profile --target darwin --append-profile mach.sb",
        "mkdir sub && cd sub && cp ~/p.toml .safehouse.toml && safehouse policy approve --yes"}) {
    const ProcessOutput output = world.Host(command);
    EXPECT_EQ(output.status, 125) << command;
    EXPECT_THAT(output.err, HasSubstr("team acme v7")) << command;
  }
  if (IsolateMachine()) {  // only then is this HOME the account's
    EXPECT_EQ(
        world
            .Host(Cat("mkdir $ROOT/h; real=~; export SAFEHOUSE_STATE_DIR=", ShellQuote(world.state),
                      " HOME=$ROOT/h; safehouse run --add-dirs-ro $real cat $real/{vault,sdk}/a"))
            .out,
        "sdk");
  }
  world.Setup("ln -s ~/vault ~/door");
  EXPECT_TRUE(
      Exited(world.Host("safehouse run --add-dirs-ro ~/door cat ~/door/a"), 125, "team acme v7"));
  EXPECT_EQ(world.Confined("cat ~/vault/a ~/sdk/a", {"--append-profile", "wide.sb"}).out, "sdk");
}

TEST_F(TeamTest, TheCeilingHoldsAgainstLiveAndSavedGrants) {
  Sign(7, kLocksVault);
  Join();
  EXPECT_THAT(world.Host("safehouse allow read ~/vault --save user").err,
              HasSubstr("team acme v7"));
  EXPECT_FALSE(world.Exists("~/.config/safehouse/policy.toml"));
  if (kIsDarwin) return;
  const ProcessOutput live = world.Host(R"(
    safehouse run -- sh -c 'touch up; until [ -e go ]; do sleep 0.02; done; cat ~/vault/a' &
    until [ -e up ]; do sleep 0.02; done
    safehouse allow read ~/vault/a --session last; touch go; wait $!)");
  EXPECT_TRUE(Refused(live, EACCES));
  EXPECT_THAT(live.err, HasSubstr("team acme v7"));
  EXPECT_EQ(live.out, "");
}

TEST_F(TeamTest, ForbiddingWideReadHoldsAgainstLiveGrants) {
  if (kIsDarwin) GTEST_SKIP() << "macOS has no live grants for files";
  Sign(7, "locked.forbid = ['wide-read']\n");
  Join();
  const ProcessOutput live = world.Host(R"(
    safehouse run -- sh -c 'touch up; until [ -e go ]; do sleep 0.02; done; cat ~/vault/a ~/sdk/a' &
    until [ -e up ]; do sleep 0.02; done
    for grant in "read $HOME" "write $HOME" "read /" "read $HOME/sdk"; do
      safehouse allow $grant --session last 2>&1 | grep -c 'forbidden by team acme v7'
    done; touch go; wait)");
  EXPECT_EQ(live.out, "1\n1\n1\n0\nsdk") << live;
}

TEST_F(TeamTest, ASecretForAHostOffTheLockedAllowlistIsRefused) {
  Sign(7, "locked.network.allow = ['in.example.test']\n");
  Join();
  world.Setup(R"(for name in in out; do
    echo value | safehouse secret set $name --store=file --env KEY --host $name.example.test; done)");
  const ProcessOutput refused = world.Confined("true", {"--secret=out"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("(--secret out) is forbidden by team acme v7"));
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--secret=in"})));
}

TEST_F(TeamTest, AGrantThatMeetsALockThroughALinkIsRefused) {
  world.Setup("mv ~/vault ~/real && ln -s real ~/vault && ln -s real ~/door");
  world.Write("~/door.toml", "files.read = ['~/door/a']");
  const std::vector<Strings> routes{{"--add-dirs-ro", "~/real"}, {"--policy", "~/door.toml"}};
  for (const Strings& route : routes) EXPECT_EQ(world.Confined("cat ~/real/a", route).out, "vault");
  Sign(7, kLocksVault);
  Join();
  for (const Strings& route : routes) {
    const ProcessOutput output = world.Confined("cat ~/real/a", route);
    EXPECT_EQ(output.status, 125) << output;
    EXPECT_THAT(output.err, HasSubstr("by team acme v7: locked deny ~/real (team.toml:3)"));
  }
  EXPECT_EQ(Readable(), "sdk") << "a broader grant is cut to fit";
}

TEST_F(TeamTest, ForbiddingGitHooksHoldsAgainstGrantsOfThem) {
  world.Setup("git init -q && git init -q ~/other");
  const auto plant = [&](const std::string& hooks) {
    return world.Confined(Cat("touch ", hooks, "/x && rm ", hooks, "/x"), {"--add-dirs", hooks});
  };
  const Strings places{".git/hooks", "~/other/.git/hooks"};
  for (const std::string& hooks : places) EXPECT_TRUE(Succeeded(plant(hooks)));
  Sign(7, "locked.forbid = ['git-hooks']\n");
  Join();
  for (const std::string& hooks : places) {
    const ProcessOutput output = plant(hooks);
    EXPECT_EQ(output.status, 125) << output;
    EXPECT_THAT(output.err, HasSubstr("by team acme v7: locked forbid git-hooks (team.toml:3)"));
  }
  EXPECT_THAT(world.Host("safehouse allow write .git/hooks --save user").err,
              HasSubstr("team acme v7"));
  EXPECT_TRUE(Succeeded(world.Confined(
      "git commit -q --allow-empty -m x && " + IsRefused("touch .git/hooks/x", kDeniedErrno),
      {"--add-dirs", ".git", "--add-dirs-ro", ".git/hooks"})));
}

TEST_F(TeamTest, TheCeilingBindsWhatSettingsAndVariablesName) {
  world.Setup("git config --global core.excludesFile ~/vault/a");
  world.environment["DO_NOT_TRACK"] = "1";
  EXPECT_TRUE(Succeeded(world.Confined("cat ~/vault/a && test $DO_NOT_TRACK")));
  Sign(7, "locked.files.deny = ['~/vault']\nlocked.env.deny = ['DO_NOT_TRACK']\n");
  Join();
  EXPECT_TRUE(Succeeded(
      world.Confined("test -z $DO_NOT_TRACK && " + IsRefused("cat ~/vault/a", kDeniedErrno))));
}

}  // namespace
}  // namespace safehouse::test
