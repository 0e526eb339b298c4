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

TEST_F(TeamTest, NoGrantOpensASecretWhoseFeatureIsForbidden) {
  const Strings secrets{"config/master.key", "prod.env", "~/lib/.env", "~/company/git"};
  world.Write(secrets[0], "0123456789abcdef\n");
  world.Write(secrets[1], "STRIPE_KEY=0123456789abcdef\n");
  world.Write(secrets[2], "A=0123456789abcdef\n");
  world.Write(secrets[3], "[github]\ntoken = 0123456789abcdef\n");
  world.Write("en.json", R"({"password": "Password"})");
  world.Setup("git config --global include.path ~/company/git");
  const auto granted = [&](const std::string& file) {
    return world.Confined("cat " + file, {"--add-dirs", "~/lib", "--add-dirs-ro", world.Path(file)})
        .out;
  };
  for (const std::string& file : secrets) EXPECT_THAT(granted(file), HasSubstr("0123")) << file;
  Sign(7, "locked.forbid = ['project-secrets', 'tool-credentials']\n");
  Join();
  for (const std::string& file : secrets)
    EXPECT_THAT(granted(file), Not(HasSubstr("0123"))) << file;
  EXPECT_THAT(granted("en.json"), HasSubstr("Password"));
  EXPECT_EQ(granted("~/company/git"), "[github]\ntoken = \n");
}

}  // namespace
}  // namespace safehouse::test
