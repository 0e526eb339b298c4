#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

constexpr std::string_view kOddFolder = "a b\"c\\d[1]*é'$x";

class ShellInit : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!FindProgram(GetParam(), GetVariable("PATH")))
      GTEST_SKIP() << GetParam() << " is not installed";
    const std::string shell = *FindProgram(GetParam(), GetVariable("PATH"));
    world.environment["PATH"] =
        Cat(world.Path("~/bin"), ":", world.environment["PATH"], ":", ParentOf(shell));
  }

  bool is_fish() const { return GetParam() == "fish"; }

  [[nodiscard]] ProcessOutput Run(const std::string& script, const std::string& options = "",
                                  const std::string& before = "") const {
    const std::string init = Cat("safehouse shell-init ", GetParam(), " ", options);
    const std::string load = is_fish() ? init + " | source" : Cat("eval \"$(", init, ")\"");
    return Must(
        CaptureProcess(world.Spec({GetParam(), "-c", Cat(before, "\n", load, "\n", script)})));
  }

  // What the shell's own completion offers at the end of `line`.
  Strings Complete(const std::string& line) const {
    std::string script = Cat("complete -C ", ShellQuote(line), " | cut -f1");
    const std::string words = line.ends_with(' ') ? line + "''" : line;
    if (GetParam() == "bash") {
      script =
          Cat("COMP_WORDS=(", words, "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n",
              "$(complete -p safehouse | sed 's/.*-F //'); printf '%s\\n' \"${COMPREPLY[@]}\"");
    } else if (GetParam() == "zsh") {
      script = Cat("words=(", words, "); CURRENT=$#words; PREFIX=$words[-1]\n",
                   "compadd() { print -l -- ${(M)${(P)2}:#$PREFIX*} }; _safehouse_complete");
    }
    return SplitList(Run(script, "--completions").out, '\n');
  }

  World world{Setting::kUserWithFuse, kOddFolder};
};

TEST_P(ShellInit, ConfinesAgentsAndReportsTheirDenials) {
  world.Write("~/.ssh/key", "secret\n");
  world.Write("~/bin/claude",
              "#!/bin/sh\nprintf '<%s>' \"$@\"; cat ~/.ssh/key 2>/dev/null; exit 7\n", 0755);
  world.Write("~/bin/codex", "#!/bin/sh\necho in $SAFEHOUSE_SESSION\n", 0755);
  const std::string status = is_fish() ? "$status" : "$?";

  const ProcessOutput confined = Run("claude 'a b' '' --help; echo " + status);
  EXPECT_EQ(confined.out, "<a b><><--help>7\n");
  const std::string id = world.Query({"sessions"}).at(0)["id"];

  const ProcessOutput clean = Run("codex");
  EXPECT_THAT(clean.out, testing::MatchesRegex("in [0-9a-f]+\n"));
  EXPECT_THAT(clean.err, Not(HasSubstr("denial")));
  EXPECT_EQ(Run("command claude").out, "<>secret\n");
  EXPECT_EQ(Run("claude", "--except claude").out, "<>secret\n");

  if (kIsDarwin) GTEST_SKIP() << "the count of denials does not wait for the system log";
  EXPECT_THAT(
      confined.err,
      testing::EndsWith(Cat("safehouse: 1 denial; see `safehouse denials --session ", id, "`\n")));
  EXPECT_THAT(Run("cat ~/.ssh/key", "--also cat").err, HasSubstr("1 denial"));
}

TEST_P(ShellInit, EndsASessionWithAtMostFiveLines) {
  world.Write("~/.ssh/key", "secret\n");
  world.Setup(
      "git init -q -b main; git init -q --bare .git/remote; git remote add origin .git/remote; "
      "echo old > old; git add -A; git commit -qm first");
  world.Write("~/bin/codex", "#!/bin/sh\ntouch -c old; git status >/dev/null; cp old x; rm x\n",
              0755);
  EXPECT_EQ(Run("codex").err, "");

  world.Write("~/bin/claude",
              "#!/bin/sh\nrm old; touch Makefile \"$(printf 'a\\033b')\"; git push -q origin main; "
              "cat ~/.ssh/key 2>/dev/null\n",
              0755);
  const ProcessOutput output = Run("claude");
  const std::string id = world.Query({"sessions"}).back()["id"];
  Strings expected{"safehouse: 1 file deleted, 2 created, git's data changed",
                   "safehouse: these run outside the sandbox: Makefile",
                   "safehouse: pushed origin/main",
                   Cat("safehouse: 1 denial; see `safehouse denials --session ", id, "`"),
                   Cat("safehouse: review with `safehouse history ", id,
                       "`; take it back with `safehouse undo --all --session ", id, "`")};
  // There the count of denials does not wait for the system log.
  if (kIsDarwin && output.err.find("denial") == std::string::npos)
    expected.erase(expected.begin() + 3);
  EXPECT_EQ(SplitList(output.err, '\n'), expected);
}

TEST_P(ShellInit, WarnsOfAnAliasThatWouldBypassIt) {
  if (is_fish()) {
    world.Write("~/bin/claude", "#!/bin/sh\necho in $SAFEHOUSE_SESSION\n", 0755);
    EXPECT_THAT(Run("claude", "", "alias claude=/bin/false").out,
                testing::MatchesRegex("in [0-9a-f]+\n"));
    return;  // its aliases are functions, which ours replace
  }
  EXPECT_THAT(Run("", "", "alias claude=~/.claude/local/claude").err,
              HasSubstr("alias for claude"));
  EXPECT_EQ(Run("", "", "alias claude='claude --verbose'").err, "");
}

TEST_P(ShellInit, CompletesFromTheCommandTable) {
  EXPECT_THAT(Complete("safehouse shell-i"), ElementsAre("shell-init"));
  EXPECT_THAT(Complete("safehouse mcp "), testing::UnorderedElementsAre("list", "wrap", "unwrap"));
  EXPECT_THAT(Complete("safehouse mcp wrap x --al"), ElementsAre("--all"));
  EXPECT_THAT(Complete("safehouse mcp list --client cu"), ElementsAre("cursor"));
  EXPECT_THAT(Complete("safehouse run --enable dock"), ElementsAre("docker"));
  EXPECT_THAT(Complete("safehouse shell-init z"), ElementsAre("zsh"));
  EXPECT_THAT(Complete("safehouse sessions --ru"), ElementsAre("--running"));
  EXPECT_THAT(Complete("safehouse why --json wr"), ElementsAre("write"));
  EXPECT_THAT(Complete("safehouse "),
              testing::AllOf(testing::Contains("mcp"), testing::Contains("run")));
}

INSTANTIATE_TEST_SUITE_P(In, ShellInit, testing::Values("bash", "zsh", "fish"),
                         [](const auto& shell) { return shell.param; });

using ShellInitCommand = WorldTest;

TEST_F(ShellInitCommand, RefusesWhatIsNoShellOrNoName) {
  for (const Strings& words : {Strings{"shell-init"}, Strings{"shell-init", "csh"},
                               Strings{"shell-init", "bash", "--also", "a;b"},
                               Strings{"shell-init", "bash", "--except", "clude"}}) {
    const ProcessOutput output = world.Safehouse(words);
    EXPECT_EQ(output.status, 125);
    EXPECT_EQ(output.out, "");
  }
}

}  // namespace
}  // namespace safehouse::test
