#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

constexpr const char* kForBilling =
    "[[exception]]\nremote = 'git.example.com/acme/billing'\nexpires = 2999-01-01\nwhy = 'Audit'\n";

class ExceptionTest : public TeamTest {
 protected:
  void Clone(const std::string& folder, const std::string& name) const {
    world.Setup(Cat("git init -q ", folder, " && git -C ", folder,
                    " remote add origin git@git.example.com:acme/", name, ".git"));
  }

  [[nodiscard]] ProcessOutput ReadVault(const std::string& folder = ".") const {
    return world.Host(
        Cat("cd ", folder, " && safehouse run --add-dirs-ro ~/vault -- cat ~/vault/a"));
  }

  std::string ForMe(const char* day = "2999-01-01") const {
    return Cat("[[exception]]\nusers = ['", Trim(world.Setup("id -un")), "']\nexpires = ", day,
               "\nwhy = 'On call'\n");
  }
};

TEST_F(ExceptionTest, OpensWhatItNamesInItsRepositoryAndIsOnRecord) {
  Sign(1, Cat(kLocksVault, kForBilling, "files.read = ['~/vault/shared']\n"));
  Join();
  Clone(".", "billing");
  Clone("~/other", "other");
  world.Write("~/vault/shared/b", "shared");
  const std::string script =
      Cat("cat ~/vault/shared/b && ", IsRefused("cat ~/vault/a", kDeniedErrno),
          " && ! (echo >~/vault/shared/b)");
  const ProcessOutput output = world.Confined(script, {"--add-dirs", world.home});
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(world.Read("~/vault/shared/b"), "shared");
  EXPECT_THAT(output.out, HasSubstr("shared"));
  EXPECT_THAT(world.Setup("safehouse audit export --session last"),
              HasSubstr(R"("team":"acme","why":"Audit","expires":"2999-01-01")"));
  EXPECT_TRUE(Exited(world.Host("cd ~/other; safehouse run --add-dirs-ro ~/vault/shared -- true"),
                     125, "forbidden by team acme v1"));
  EXPECT_THAT(world.Setup("safehouse why --add-dirs-ro ~/vault/shared read ~/vault/shared/b"),
              HasSubstr("Audit, until 2999-01-01 (team acme v1, team.toml:5)"));
  EXPECT_EQ(Status()["exceptions"][0]["widens"], Json::array({"read ~/vault/shared"}));
}

TEST_F(ExceptionTest, ASessionCannotGainOneThroughARemoteOrAVariable) {
  Sign(1, Cat(kLocksVault, kForBilling, "files.read = ['~/vault']\n",
              "[[exception]]\nusers = 'alice'\nexpires = 2999-01-01\nwhy = 'Hers'\nfiles.read = "
              "['~/vault']\n"));
  Join();
  Clone(".", "other");
  Clone("~/src/billing", "billing");
  EXPECT_EQ(ReadVault("~/src/billing").out, "vault");
  ASSERT_TRUE(Succeeded(world.Confined(
      "set -e; u=git@git.example.com:acme/billing.git; git remote set-url origin $u; "
      "git init -q ~/src/new; git -C ~/src/new remote add origin $u",
      {"--enable=git-hooks", "--add-dirs", world.home + "/src"})));
  // The user's own later work there clears no doubt, and a worktree inherits it.
  world.Setup(
      "cd ~/src/new; git config core.abbrev 9; touch file; safehouse run -- true; "
      "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; git worktree "
      "add -q ~/tree");
  EXPECT_TRUE(Exited(ReadVault("~/tree"), 125, "forbidden by team acme v1"));
  world.environment["USER"] = world.environment["LOGNAME"] = "alice";
  world.Setup("safehouse daemon restart");
  for (const char* folder : {".", "~/src/new"}) {
    EXPECT_THAT(world.Host(Cat("cd ", folder, "; safehouse run -- true")).err,
                HasSubstr("the exception \"Audit\" is left out"));
    EXPECT_TRUE(Exited(ReadVault(folder), 125, "an exception waits for you to approve")) << folder;
    world.Setup(Cat("cd ", folder, "; safehouse policy approve --yes"));
    EXPECT_EQ(ReadVault(folder).out, "vault") << folder;
  }
  EXPECT_EQ(Status()["exceptions"].size(), 1);
}

TEST_F(ExceptionTest, EndsWithItsDayAndWidensNoOtherTeam) {
  Sign(1, Cat(kLocksVault, ForMe("2020-02-29"), "files.read = ['~/vault']\n"));
  Join();
  EXPECT_TRUE(Exited(ReadVault(), 125, "forbidden by team acme v1"));
  EXPECT_THAT(world.Setup("safehouse team status"), HasSubstr("expired after 2020-02-29"));
  Sign(2, Cat(kLocksVault, ForMe(), "files.read = ['~/vault']\n"));
  world.Setup("safehouse team sync");
  EXPECT_EQ(ReadVault().out, "vault");
  world.Write("~/corp/team.toml", Cat("name = 'corp'\nversion = 1\n", kLocksVault));
  world.Setup("safehouse team sign ~/corp --key $KEY && safehouse team join ~/corp --key $KEY.pub");
  EXPECT_TRUE(Exited(ReadVault(), 125, "forbidden by team corp v1"));
}

TEST_F(ExceptionTest, WidensEachKindOfLockByJustWhatItNames) {
  const std::string locks =
      "[locked]\nforbid = ['ssh', 'docker']\nenv.deny = ['AWS_*']\ncommands.allow = "
      "['cat']\nlimits.timeout = '1h'\n"
      "network.allow = ['a.example.test', '*.pay.example.test']\nnetwork.deny = "
      "['*.pay.example.test']\n";
  Sign(1,
       Cat(locks, ForMe(),
           "enable = ['ssh']\nenv.pass = ['AWS_REGION']\ncommands.allow = ['printenv']\n"
           "limits.timeout = '8h'\nnetwork.allow = ['b.example.test', 'test.pay.example.test']\n"));
  Join();
  const auto allows = [&](const std::string& question) {
    return world.Host("safehouse why " + question).status;
  };
  for (const char* open :
       {"connect a.example.test", "connect b.example.test", "connect test.pay.example.test",
        "exec cat", "exec printenv", "--enable ssh --env-pass AWS_REGION read ."}) {
    EXPECT_EQ(allows(open), 0) << open;
  }
  for (const char* closed : {"connect c.example.test", "connect live.pay.example.test",
                             "connect test.pay.example.test:22", "exec ls"}) {
    EXPECT_EQ(allows(closed), 1) << closed;
  }
  for (const char* refused : {"--enable docker", "--env-pass AWS_SECRET", "--env", "--net open"}) {
    EXPECT_EQ(allows(Cat(refused, " read .")), 125) << refused;
  }
  EXPECT_THAT(world.Confined("true", {"--timeout=9h"}).err, HasSubstr("limits.timeout = 8h"));

  Sign(2, Cat("locked.network.mode = 'off'\n", ForMe(), "network.allow = ['b.example.test']\n"));
  world.Setup("safehouse team sync");
  EXPECT_EQ(allows("connect b.example.test"), 0);
  EXPECT_EQ(allows("--allow-host c.example.test connect c.example.test"), 125);
  Sign(3, Cat("locked.network.mode = 'off'\n", ForMe(), "network.mode = 'allowlist'\n"));
  world.Setup("safehouse team sync");
  EXPECT_EQ(allows("--allow-host c.example.test connect c.example.test"), 125);
}

TEST_F(ExceptionTest, AMistakeIsRefusedWithFileLineAndFix) {
  const std::string rest = "why = 'w'\nfiles.read = ['~/vault']\n";
  const std::vector<std::array<std::string, 3>> cases{
      {"users = 'a'\nexpires = 2027-02-30\n" + rest, "team.toml:5: ", "write a day that exists"},
      {"users = 'a'\nexpires = '2027-03-01'\n" + rest, "team.toml:5: `expires` takes a date",
       "without quotes"},
      {"users = 'a'\n" + rest, "team.toml:3: `expires` is missing", "add expires"},
      {"expires = 2027-03-01\n" + rest, "team.toml:3: this exception matches everything",
       "`remote` or `users`"},
      {"remote = '**'\nexpires = 2027-03-01\n" + rest,
       "team.toml:4: this exception matches everything", "real names"},
      {"remote = ['a.b/c', '*/*/*']\nexpires = 2027-03-01\n" + rest,
       "team.toml:4: this exception matches", "real names"},
      {"users = []\nexpires = 2027-03-01\n" + rest, "team.toml:4: this exception matches",
       "real names"},
      {"user = 'a'\nexpires = 2027-03-01\n" + rest, "team.toml:4: unknown key `user`",
       "did you mean `users`"},
      {"users = 'a'\nexpires = 2027-03-01\nwhy = 'w'\nfiles.read = ['${SDK:-~/sdk}']\n",
       "team.toml:7: whoever sets that variable", "start the path"},
      {"users = 'a'\nexpires = 2027-03-01\nwhy = 'w'\n",
       "team.toml:3: this exception widens nothing", "network.allow"}};
  for (const auto& [table, cause, fix] : cases) {
    world.Write(world.root + "/acme/team.toml",
                "name = 'acme'\nversion = 1\n[[exception]]\n" + table);
    for (const auto& [command, status] :
         {std::pair("policy check $SET", 1), {"team sign $SET --key $KEY", 125}}) {
      const ProcessOutput output = world.Host(Cat("safehouse ", command));
      EXPECT_TRUE(Exited(output, status, cause));
      EXPECT_THAT(output.err, HasSubstr(fix));
    }
  }
  EXPECT_FALSE(world.Exists(world.root + "/acme/team.manifest"));
}

TEST_F(TeamTest, CheckAndSignWarnOfRulesThatCannotDoWhatWasMeant) {
  const std::string repository = "[[repository]]\nremote = 'git.example.com/acme/a'\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {kLocksVault + repository + "files.read = ['~/vault/x']\n",
       "team.toml:7: a lock cancels this rule: reading ~/vault/x"},
      {"locked.network.allow = ['a.example']\n" + repository + "network.allow = ['b.example']\n",
       "a lock cancels this rule: connecting to b.example"},
      {"locked.network.allow = ['a.example']\n" + repository +
           "locked.network.allow = ['b.example']\n",
       "no host in common"},
      {"locked.commands.allow = ['ls']\n" + repository + "locked.commands.allow = ['cat']\n",
       "nothing in common"},
      {Cat("enable = ['docker']\n", kLocksVault),
       "team.toml:3: a lock cancels this rule: `docker`"},
      {"[[repository]]\nremote = 'acme/billing'\n", "`acme/billing` seems to lack its host"},
      {"run.secrets = ['nmp']\n[secret.npm]\nenv = 'N'\nhost = 'n.example'\n",
       "did you mean `npm`"},
      {"trial.limits.timeout = '1h'\n", "a trial cannot tell"},
      {"[secret.aws]\nenv = 'AWS_SECRET_ACCESS_KEY'\nhost = 's3.amazonaws.com'\n",
       "a placeholder cannot work"}};
  for (const auto& [rules, warning] : cases) {
    world.Write(world.root + "/acme/team.toml", "name = 'acme'\nversion = 1\n" + rules);
    EXPECT_TRUE(Exited(world.Host("safehouse policy check $SET"), 0, warning));
    EXPECT_TRUE(Exited(world.Host("safehouse team sign $SET --key $KEY"), 0, warning));
  }
  const auto signing = [&](const std::string& rules) {
    world.Write(world.root + "/acme/team.toml", "name = 'acme'\nversion = 2\n" + rules);
    return world.Host("safehouse team sign $SET --key $KEY").err;
  };
  EXPECT_THAT(signing(kLocksVault + repository + "files.read = ['~/sdk']\n"),
              Not(::testing::AnyOf(HasSubstr("cancels"), HasSubstr("default container"))));
  EXPECT_THAT(signing("locked.network.allow = ['a.example']\n"),
              HasSubstr("cannot run in a default container"));
  EXPECT_THAT(signing("locked.require = ['nested-denies']\n"),
              HasSubstr("cannot run in a default container"));
}

TEST_F(TeamTest, ASetForALaterVersionLeavesTheLastGoodOneAndSaysSo) {
  Sign(1, kLocksVault);
  EXPECT_THAT(world.Read(world.root + "/acme/team.manifest"),
              ::testing::StartsWith("safehouse-team-set 1\n"));
  Join();
  Sign(2, "min_safehouse = '99.1'\n");
  EXPECT_THAT(world.Read(world.root + "/acme/team.manifest"),
              ::testing::StartsWith("safehouse-team-set 2\n"));
  EXPECT_TRUE(Exited(world.Safehouse({"team", "sync"}), 125, "needs Safehouse 99.1 or later"));
  EXPECT_EQ(Readable(), "sdk");
  EXPECT_TRUE(Exited(world.Confined("true"), 0, "fix: upgrade Safehouse"));
  Sign(3, "min_safehouse = '0.2'\n");
  world.Setup("safehouse team sync");
  EXPECT_EQ(Readable(), "vaultsdk");
  EXPECT_THAT(world.Confined("true").err, Not(HasSubstr("upgrade")));
}

}  // namespace

}  // namespace safehouse::test
