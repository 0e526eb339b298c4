#include <gmock/gmock.h>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

constexpr std::string_view kDotenv = "# live\nPORT=3000\nSTRIPE_KEY=hunter2\nNAME=Acme\n";
constexpr std::string_view kDotenvView =
    "PORT=3000\nSTRIPE_KEY=redacted-by-safehouse\nNAME=redacted-by-safehouse\n";
constexpr std::string_view kNewRepository =
    "git init -q; git config user.name A; git config user.email a@example.invalid\n";

class Views : public EverySettingTest {};
IN_EVERY_SETTING(Views);

TEST_P(Views, ADotenvFileReadsWithoutItsSecretsAndStaysDenied) {
  world.Write(".env", kDotenv);
  // Python reads as many bytes as fstat gives, and bash asks access(2) first.
  const ProcessOutput read = world.Confined(R"(cat .env; test -r .env &&
    python3 -c 'import os; f = os.open(".env", 0); os.write(1, os.read(f, os.fstat(f).st_size))')");
  EXPECT_TRUE(Succeeded(read));
  EXPECT_EQ(read.out, Cat(kDotenvView, kDotenvView));
  EXPECT_EQ(FindDenial(world, "read", ".env")["action"], "view");
  EXPECT_THAT(world.Query({"denials", "--session", "last"}), ::testing::IsEmpty());
  EXPECT_TRUE(Exited(world.Safehouse({"why", "read", ".env"}), 1));

  for (const char* change : {"echo x >>.env", "cat .env >copy; mv copy .env", "rm .env"}) {
    EXPECT_TRUE(Refused(world.Confined(change), EACCES)) << change;
  }
  EXPECT_EQ(world.Read(".env"), kDotenv);
}

TEST_P(Views, FollowTheHostsEdits) {
  world.Write("api/.env", kDotenv);
  const ProcessOutput output = world.Host(Interleaved(
      "cat api/.env >/dev/null; pause; tail -n 1 api/.env", "echo NEW=hunter3 >>api/.env"));
  EXPECT_EQ(output.out, "NEW=redacted-by-safehouse\n") << output;
}

TEST_P(Views, APersonsDenyTheModeAndAMalformedFileArePlainRefusals) {
  world.Write(".env", kDotenv);
  EXPECT_TRUE(Refused(world.Confined("cat .env", {"--deny", ".env"}), EACCES));
  world.Write("~/refuse.toml", "redact.mode = 'refuse'");
  EXPECT_TRUE(
      Refused(world.Confined("cat .env", {"--policy", world.Path("~/refuse.toml")}), EACCES));
  EXPECT_EQ(world.Confined("cat .env").out, kDotenvView);
  for (const std::string& content : {std::string(300'000, '\n'), std::string("A\0=\0", 4)}) {
    world.Write(".env", content);
    EXPECT_TRUE(Refused(world.Confined("cat .env"), EACCES));
  }
}

TEST_P(Views, AProjectRevealsANameOnlyOnceItIsApproved) {
  world.Write(".env", kDotenv);
  world.Write(".safehouse.toml", "redact.reveal = ['NAME']");
  EXPECT_EQ(world.Confined("cat .env").out, kDotenvView);
  world.Setup("safehouse policy approve --yes");
  EXPECT_EQ(world.Confined("cat .env").out,
            "PORT=3000\nSTRIPE_KEY=redacted-by-safehouse\nNAME=Acme\n");
}

TEST_P(Views, OnlyACommittedExampleMakesAValueHarmless) {
  world.Write(".env", kDotenv);
  world.Write(".env.example", "NAME=Acme\n");
  world.Setup(Cat(kNewRepository, "git add .env.example; git commit -qm one"));
  EXPECT_EQ(world.Confined("echo STRIPE_KEY=hunter2 >>.env.example; cat .env").out,
            "PORT=3000\nSTRIPE_KEY=redacted-by-safehouse\nNAME=Acme\n");
}

TEST_P(Views, NeverReachACommit) {
  world.Write(".env", "PORT=1\n");
  world.Setup(Cat(kNewRepository, "touch -d yesterday .env; git add .env; git commit -qm one"));
  world.Write(".env", "PORT=2\n");  // as long as the committed one
  world.Write(".env.local", kDotenv);
  const ProcessOutput output = world.Confined(
      "cat .env; echo x >new; git add -A; git add -f .env.local; git commit -qm two; git status "
      "-s");
  EXPECT_EQ(output.out, has_fuse() ? "PORT=2\n" : "PORT=2\n M .env\n") << output;
  EXPECT_EQ(world.Setup("git show --format= --name-only; git status -s"),
            "new\n M .env\n?? .env.local\n");
}

TEST_P(Views, ASettingsFileKeepsAllButItsToken) {
  world.Write("~/dotfiles/npmrc", "ignore-scripts=true\n//r.example/:_authToken=hunter2\n");
  for (const char* place : {"cp ~/dotfiles/npmrc ~/.npmrc", "ln -sf dotfiles/npmrc ~/.npmrc"}) {
    world.Setup(place);
    const ProcessOutput output = world.Confined("test -f ~/.npmrc && cat ~/.npmrc");
    EXPECT_EQ(output.out, "ignore-scripts=true\n//r.example/:_authToken=\n") << place << output;
  }
}

class ParentFolders : public EverySettingTest {};
IN_EVERY_SETTING(ParentFolders);

TEST_P(ParentFolders, AnUpwardSearchFindsNothing) {
  world.Write("~/pyproject.toml", "x");
  world.Write("~/notes.txt", "x");
  EXPECT_TRUE(Refused(world.Confined("cat ../pyproject.toml"), ENOENT));
  EXPECT_EQ(FindDenial(world, "read", "~/pyproject.toml")["quiet"], true);
  EXPECT_TRUE(Refused(world.Confined("cat ../notes.txt"), EACCES));
  EXPECT_EQ(
      world.Confined("cat ../pyproject.toml", {"--add-dirs-ro", world.Path("~/pyproject.toml")})
          .out,
      "x");
}

TEST_P(ParentFolders, HomePassesForUsableAndStaysClosed) {
  world.Write("~/.cache/other/x", "x");
  EXPECT_TRUE(Succeeded(
      world.Confined("test -r ~ && test -w ~ && test -w ~/.cache && ! test -r ~/.cache/other")));
  EXPECT_TRUE(Refused(world.Confined("ls ~"), EACCES));
  EXPECT_TRUE(Refused(world.Confined("touch ~/x"), EACCES));
  if (has_fuse()) {
    EXPECT_TRUE(Succeeded(world.Confined("exec 3<~")));
  }
}

}  // namespace
}  // namespace safehouse::test
