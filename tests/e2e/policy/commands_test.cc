#include "lib/base/quoting.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class PolicyCommands : public WorldTest {
 protected:
  void SetUp() override {
    world.Write("~/lib/a", "library");
    world.Write("~/diary/a", "diary");
    world.Write("data/a", "customers");
  }

  // Which of the three files a session can read.
  std::string Readable() const {
    const ProcessOutput output =
        world.Confined("for f in ~/lib ~/diary data; do cat $f/a; done; true");
    EXPECT_TRUE(Succeeded(output));
    return output.out;
  }
  std::string Warning() const { return world.Confined("true").err; }
};

TEST_F(PolicyCommands, AGrantWaitsForApprovalAndOutlastsEditsUntilRevoked) {
  world.Write(".safehouse.toml", "[files]\nread = ['~/lib']\ndeny = ['./data']\n");
  EXPECT_EQ(Readable(), "");
  EXPECT_THAT(Warning(), HasSubstr("safehouse policy approve"));
  const ProcessOutput unasked = world.Safehouse({"policy", "approve"}, "y\n");
  EXPECT_EQ(unasked.status, 125);
  EXPECT_THAT(unasked.out, HasSubstr("+ read ~/lib (line 2)"));
  EXPECT_THAT(unasked.err, HasSubstr("--yes"));
  EXPECT_EQ(Readable(), "");

  world.Setup("safehouse policy approve --yes && safehouse daemon restart");
  EXPECT_EQ(Readable(), "library");
  EXPECT_EQ(Warning(), "");

  world.Write(".safehouse.toml", "files.read = ['~/diary']\n");
  EXPECT_EQ(Readable(), "library");
  EXPECT_THAT(SplitLines(Warning()), ElementsAre(HasSubstr("approved version stays in force")));
  world.Setup("rm .safehouse.toml");
  EXPECT_EQ(Readable(), "library");

  world.Setup("safehouse policy revoke");
  EXPECT_EQ(Readable(), "customers");
  const Json listed = world.Query({"policy", "list", "--approvals"}).at(0);
  EXPECT_EQ(listed["state"], "revoked");
  EXPECT_EQ(listed["history"].size(), 2);
  EXPECT_THAT(world.Setup("safehouse audit export"), HasSubstr("policy.approve"));
}

TEST_F(PolicyCommands, RemovingARestrictionWaitsForApprovalToo) {
  world.Write(".safehouse.toml", "files.deny = ['./data']\n");
  EXPECT_EQ(Readable(), "");
  EXPECT_EQ(Warning(), "");
  world.Write(".safehouse.toml", "# nothing\n");
  EXPECT_EQ(Readable(), "");
  EXPECT_THAT(world.Setup("safehouse policy approve --yes"), HasSubstr("drop the restriction"));
  EXPECT_EQ(Readable(), "customers");
}

TEST_F(PolicyCommands, AnApprovalIsForOneProjectAndNoSessionCanGiveIt) {
  world.Write(".safehouse.toml", "files.read = ['~/lib']\n");
  const ProcessOutput inside =
      world.Confined("unset SAFEHOUSE_SESSION; safehouse policy approve --yes; echo tried $?",
                     {"--add-dirs", world.home});
  EXPECT_THAT(inside.out, HasSubstr("tried 125")) << inside;
  world.Setup(
      "mkdir ../other && cp .safehouse.toml ../other && "
      "safehouse policy approve --yes ../other/.safehouse.toml");
  EXPECT_EQ(Readable(), "customers");
  EXPECT_EQ(world.Setup("cd ../other && safehouse run -- cat ~/lib/a"), "library");
}

TEST_F(PolicyCommands, AReviewMarksWhatIsRiskyAndApprovesNothing) {
  world.Write(".safehouse.toml", R"(enable = ["docker"]
files = { read = ["~/lib", "~/.aws", "~/*"], write = ["~/.bashrc"] }
network.allow = ["api.example.com", "localhost:5432"]
env = { pass = ["AWS_REGION", "GITHUB_TOKEN"], set = { CI = "1", ANTHROPIC_BASE_URL = "x" } }
)");
  const Json review = world.Query({"policy", "approve"}).at(0);
  Strings ordinary;
  for (const Json& change : review["changes"]) {
    if (change["risk"].get<std::string>().empty()) ordinary.push_back(change["change"]);
  }
  EXPECT_EQ(review["changes"].size(), 11);
  EXPECT_THAT(ordinary, ElementsAre("read ~/lib", "connect to api.example.com",
                                    "see the variable AWS_REGION", "set the variable CI = 1"));
  EXPECT_EQ(Readable(), "customers");
}

TEST_F(PolicyCommands, CheckRunsExpectationsOnBothPlatformsWithoutADaemon) {
  world.Write(
      "p.toml",
      "darwin.files.read = ['~/.aws']\nnetwork = { mode = 'allowlist', allow = ['a.example'] }\n"
      "[expect.allowed]\nconnect = ['a.example']\n"
      "[expect.denied]\nconnect = ['b.example']\nread = ['~/.ssh', '~/.aws']\n");
  const ProcessOutput failed = world.Safehouse({"policy", "check", "p.toml"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(
      SplitLines(failed.err),
      ElementsAre(HasSubstr("p.toml:7: expected reading ~/.aws to be denied, but on darwin")));
  world.Setup("tail -n +2 p.toml > q.toml");
  EXPECT_EQ(world.Query({"policy", "check", "q.toml"}).at(0)["expectations"], 4);
  EXPECT_TRUE(Succeeded(world.Safehouse({"policy", "check", "q.toml"})));
  EXPECT_EQ(world.Safehouse({"policy", "check", "absent.toml"}).status, 1);
  EXPECT_FALSE(world.Exists(world.state));
}

TEST_F(PolicyCommands, TheStarterFitsTheProjectAndIsValidUncommentedToo) {
  world.Setup(
      "touch Dockerfile main.tf Chart.yaml Package.swift playwright.config.ts && "
      "safehouse policy init && safehouse policy check");
  EXPECT_THAT(world.Read(".safehouse.toml"),
              ::testing::AllOf(HasSubstr("\"docker\""), HasSubstr("tfstate")));
  EXPECT_EQ(Warning(), "");
  EXPECT_EQ(world.Safehouse({"policy", "init"}).status, 125);
  world.Setup(R"(sed -E 's/^# ([a-z]+ = )/\1/; s/^  # "/"/' .safehouse.toml > all.toml)");
  EXPECT_TRUE(Succeeded(world.Safehouse({"policy", "check", "all.toml"})));
  EXPECT_THAT(world.Read("all.toml"), HasSubstr("\nmode = "));
}

TEST_F(PolicyCommands, ListsAndShowsModulesAndNamedPolicies) {
  world.Write("~/.config/safehouse/policies/lib.toml", "files.read = ['~/lib'] # \x1b[2J\n");
  std::map<std::string, std::string> kinds;
  for (const Json& policy : world.Query({"policy", "list"})) kinds[policy["name"]] = policy["kind"];
  EXPECT_EQ(kinds["docker"], "feature");
  EXPECT_EQ(kinds["lib"], "user");
  EXPECT_EQ(world.Setup("safehouse policy show Docker"),
            Must(ReadFile(SourcePath("policies/features/docker.toml"))));
  EXPECT_THAT(world.Setup("safehouse policy show lib"), HasSubstr("# \\x1b[2J"));
  EXPECT_THAT(world.Safehouse({"policy", "show", "dokcer"}).err, HasSubstr("`docker`"));
}

}  // namespace
}  // namespace safehouse::test
