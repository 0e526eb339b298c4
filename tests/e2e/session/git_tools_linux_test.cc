#include "lib/base/quoting.h"
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class GitTools : public EverySettingTest {
 protected:
  void SetUp() override {
    EverySettingTest::SetUp();
    world.Setup("git init -q . && echo 1 > tracked && git add . && git commit -qm first");
  }

  bool HasLfs() const { return world.Host("git lfs install --skip-repo").status == 0; }

  // The warden judges a piped file when it is closed, so a script may have to wait for the verdict.
  static std::string Await(const std::string& condition) {
    return Cat("\nfor _ in $(seq 5000); do ", condition, " && break; sleep 0.01; done\n");
  }
};
IN_EVERY_SETTING(GitTools);

TEST_P(GitTools, TheFirstUseOfLfsReachesTheRemote) {
  if (!HasLfs()) GTEST_SKIP() << "git-lfs is not installed";
  world.Setup("git init -q --bare ~/remote.git; git remote add origin ~/remote.git");
  EXPECT_TRUE(Succeeded(world.Confined(R"(set -e
    git lfs install --local; git lfs track '*.bin'; echo large > a.bin
    git add .; git commit -qm large; git push -q origin main
    git clone -q ~/remote.git clone; grep large clone/a.bin; test -x clone/.git/hooks/pre-push
    rm -rf clone)",
                                       {"--add-dirs", "~/remote.git"})));
  EXPECT_EQ(world.Setup("cat ~/remote.git/lfs/objects/*/*/*"), "large\n");
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
  // They are what git-lfs would have written, and as closed as any hook.
  world.Setup(
      "git init -q ~/control; cd ~/control; git lfs install; diff -r {.,~/project}/.git/hooks");
  EXPECT_TRUE(Refused(world.Confined("echo ./other >> .git/hooks/pre-push"), EACCES));
}

TEST_P(GitTools, AnotherTextIsNeverInstalledUnderTheNameOfLfs) {
  if (!HasLfs()) GTEST_SKIP() << "git-lfs is not installed";
  world.Setup(R"(git init -q ~/control; git -C ~/control lfs install; cp /usr/bin/tee git-lfs
    cp ~/control/.git/hooks/pre-push good; { cat good; echo ./other; } > bad)");
  const std::string hook = ".git/hooks/pre-push";
  world.Write("~/deny.toml", "[files]\nreadonly = [\"./.git/hooks\"]\n");
  EXPECT_TRUE(
      Refused(world.Confined("./git-lfs < good " + hook, {"--policy", "~/deny.toml"}), EACCES));
  EXPECT_FALSE(world.Exists(hook));
  const std::string refused = Await("grep -q pre-push $SAFEHOUSE_DENIALS");
  EXPECT_TRUE(Succeeded(world.Confined("./git-lfs < bad " + hook + refused)));
  EXPECT_FALSE(world.Exists(hook));
  EXPECT_THAT(FindDenial(world, "write", hook)["fix"], HasSubstr("git lfs install"));
  EXPECT_TRUE(Succeeded(world.Confined("./git-lfs < good " + hook + Await("test -s " + hook))));
  EXPECT_TRUE(Succeeded(world.Confined("./git-lfs < bad " + hook + refused)));
  EXPECT_EQ(world.Read(hook), world.Read("good"));
}

TEST_P(GitTools, AHiddenRefusalOfHooksIsToldAtOnceWithItsCommand) {
  const std::string script = "git config core.hooksPath .githooks 2>/dev/null; echo after";
  const std::string screen = world.Setup(
      Cat("python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' safehouse run -- sh -c ",
          ShellQuote(script)));
  const std::string fix = FindDenial(world, "write", ".git/config")["fix"];
  ASSERT_THAT(screen, HasSubstr("git's hooks were not installed"));
  EXPECT_LT(screen.find(fix), screen.find("after"));
  EXPECT_THAT(world.Setup(Cat("safehouse run -- sh -c ", ShellQuote(script), " 2>&1 | cat")),
              HasSubstr(fix));
  EXPECT_THAT(world.Read(".git/config"), Not(HasSubstr("githooks")));
  EXPECT_EQ(world.Setup(Cat("cd /; ", fix, "; git config core.hooksPath")), ".githooks\n");
}

TEST_P(GitTools, TheHooksOfATemplateDoNotStopAClone) {
  world.Write("template/hooks/pre-commit", "#!/bin/sh\n", 0755);
  world.Setup("git config --global init.templateDir $PWD/template");
  const std::string hook = "clone/.git/hooks/pre-commit";
  EXPECT_TRUE(Succeeded(world.Confined("set -e; git clone -q . clone" +
                                       Await("grep -q pre-commit $SAFEHOUSE_DENIALS"))));
  EXPECT_FALSE(world.Exists(hook));
  world.Setup(FindDenial(world, "write", hook)["fix"].get<std::string>());
  EXPECT_TRUE(world.Exists(hook));
}

// As libgit2, gitoxide, go-git and isomorphic-git write it.
TEST_P(GitTools, TheFirstConfigurationMayBeWrittenInPlace) {
  world.Setup("mkdir -p {good,bad}/.git");
  EXPECT_TRUE(Succeeded(world.Confined(Cat("printf '[core]\\nbare = false\\n' > good/.git/config",
                                           Await("test -s good/.git/config")))));
  EXPECT_EQ(world.Read("good/.git/config"), "[core]\nbare = false\n");
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
  EXPECT_TRUE(Refused(world.Confined("echo >> good/.git/config"), EACCES));

  EXPECT_TRUE(Succeeded(world.Confined(Cat("printf '[core]\\npager = ./x\\n' > bad/.git/config",
                                           Await("grep -q core.pager $SAFEHOUSE_DENIALS")))));
  EXPECT_EQ(world.Read("bad/.git/config"), "");
  EXPECT_THAT(FindDenial(world, "write", "bad/.git/config")["rule"], HasSubstr("core.pager"));
}

TEST_P(GitTools, AMigrationOfRefsIsStoppedBeforeItDeletesAny) {
  EXPECT_TRUE(Refused(world.Confined("mktemp -d .git/ref_migration.XXXXXX"), EACCES));
  EXPECT_TRUE(Succeeded(world.Confined("mktemp -d .git/other.XXXXXX")));
}

}  // namespace
}  // namespace safehouse::test
