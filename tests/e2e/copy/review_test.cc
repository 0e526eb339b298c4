#include "lib/base/platform.h"
#include "tests/e2e/copy/fixture.h"

namespace safehouse::test {
namespace {

using Reviewing = CopyTest;

TEST_F(Reviewing, PatchCarriesEveryKindOfChange) {
  const std::string odd = kIsDarwin ? "$'tab\\there'" : "$'tab\\t\\377'";
  world.Setup(kSmallRepository + "seq 500 > long; seq 900 999 > moved; echo x > " + odd +
              "; printf 'a\\0b' > binary; printf 'a\\r\\n' > dos; ln -s a link; touch flip; " +
              kCommitAll + "second");
  Session(
      "rm other; mv moved 'moved here'; mv long longer; echo 501 >> longer; chmod +x numbers; "
      "printf 'c\\0d' > binary; printf 'b\\r\\n' >> dos; ln -sfn b link; touch empty; "
      "rm flip; ln -s c flip; printf y > " +
      odd);
  const std::string stat = Changes({"diff", "--stat"}).out;
  for (const char* line : {"renamed +long => longer +\\+1 -0", "renamed +moved => moved here",
                           "changed +binary +binary", "deleted +other", "added +empty"}) {
    EXPECT_THAT(stat, ::testing::ContainsRegex(line));
  }
  world.Setup("safehouse changes diff > ~/patch; git apply ~/patch");
  EXPECT_EQ(Project(), DescribeTree(copied.project().copy()));
}

TEST_F(Reviewing, FoldsIgnoredOutputButNothingThatASessionWouldHide) {
  world.Setup(kSmallRepository + R"(printf '.envrc\n*.log\n' >> .gitignore; mkdir build
      echo old > build/old; echo a > kept.log; git add -f kept.log)");
  Session(R"(mkdir -p build/package .github/workflows; touch build/{1,2} build/package/package.json
      echo new > build/old; echo hidden >> .gitignore; echo payload > hidden; echo b > kept.log
      echo run | tee .envrc package.json .github/workflows/ci.yml .git/hooks/pre-commit)");
  const std::string diff = Changes({"diff"}).out;
  EXPECT_THAT(diff,
              HasSubstr("# ignored by git, not shown: 4 added, 1 changed, 0 deleted in build/\n"));
  EXPECT_THAT(diff, Not(HasSubstr("build/package")));
  EXPECT_THAT(diff, HasSubstr("+payload"));
  EXPECT_THAT(diff, HasSubstr("b/kept.log"));
  for (const char* path : {".envrc", "package.json", ".github/workflows/ci.yml"}) {
    EXPECT_THAT(diff, HasSubstr(Cat("# acts outside the sandbox: ", path, " (")));
  }
  EXPECT_THAT(diff, HasSubstr("# never applied: .git/hooks/pre-commit"));
  EXPECT_THAT(Changes({"diff", "last", "build/old"}).out, HasSubstr("-old\n+new\n"));
  EXPECT_EQ(world.Query({"changes", "diff", "last", ".envrc"}).at(0)["risk"],
            "a shell runs it on entering the folder");

  ASSERT_TRUE(Succeeded(Apply({"--skip-ignored"})));
  EXPECT_EQ(world.Setup("cat hidden build/old"), "payload\nold\n");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(Project(), DescribeTree(copied.project().copy()));
  EXPECT_FALSE(world.Exists(".git/hooks/pre-commit"));
}

TEST_F(Reviewing, ApplyNamesIgnoredFilesThatAreRiskyOrDeleted) {
  world.Setup(kSmallRepository + R"(printf '.cargo/config.toml\nlocal.db\n' >> .gitignore
      git commit -qam ignore; mkdir build; touch local.db build/{1,2})");
  Session("git clean -qfdx; mkdir .cargo; echo runner > .cargo/config.toml");
  const std::string asked = Changes({"apply"}).err;
  EXPECT_TRUE(world.Exists("local.db"));
  for (const std::string& told : {asked, Apply().err}) {
    EXPECT_THAT(told, HasSubstr("acts outside the sandbox: .cargo/config.toml"));
    EXPECT_THAT(told, HasSubstr("deletes what git ignores: local.db\n"));
    EXPECT_THAT(told, HasSubstr("deletes what git ignores: 2 files in build/\n"));
  }
}

TEST_F(Reviewing, RunsNothingThatAnyGitConfigNames) {
  world.Setup(kSmallRepository +
              "git config --global core.autocrlf true; "
              "git config --global diff.external 'touch ~/ran; :'");
  Session(
      R"(echo two >> other; git commit -qam second; echo '* filter=x diff=x merge=x' > .gitattributes
      for key in core.fsmonitor core.pager filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver
      do git config $key 'touch ~/ran; cat'; done)");
  world.Setup("printf 'zero\\none\\n' > other");
  EXPECT_THAT(Changes({"diff"}).out, HasSubstr(" one\n+two\n"));
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Read("other"), "zero\none\ntwo\n");
  EXPECT_THAT(world.Read(".git/config"), Not(HasSubstr("touch")));
  EXPECT_FALSE(world.Exists("~/ran"));
  InCopy("git status > /dev/null");
  EXPECT_TRUE(world.Exists("~/ran"));
}

TEST_F(Reviewing, ATerminalGetsColourThePagerAndNoControlCodesOfTheSessions) {
  Session(R"(printf '\033[2Jwiped\r\n' > $'name\033[8m')");
  const UniqueFd terminal(posix_openpt(O_RDWR | O_NOCTTY));
  ASSERT_TRUE(terminal && grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0);
  const UniqueFd screen = Must(OpenFile(ptsname(terminal.get()), O_RDWR | O_NOCTTY));
  world.environment["PAGER"] = "cat > ~/paged";
  ProcessSpec spec = world.Spec({"safehouse", "changes", "diff"});
  spec.descriptors = {-1, screen.get(), STDERR_FILENO};
  ASSERT_EQ(WaitForExit(Must(StartProcess(spec))), 0);
  EXPECT_THAT(world.Read("~/paged"), HasSubstr("\x1b[32m+\\x1b[2Jwiped\\x0d\x1b[0m"));
  EXPECT_THAT(world.Read("~/paged"), Not(HasSubstr("\x1b[8m")));
}

}  // namespace
}  // namespace safehouse::test
