#include "lib/term/command.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

using Commands = WorldTest;

Strings WordsOf(const Command& command) { return SplitList(command.name, ' '); }

TEST_F(Commands, HelpAndUsageErrorsNeedNoOtherProgram) {
  world.Setup(Cat("mkdir ~/bin; cp ", world.prefix, "/bin/safehouse ~/bin"));
  const std::string overview = world.Setup("~/bin/safehouse --help");
  for (const Command& command : AllCommands()) {
    EXPECT_THAT(overview, HasSubstr(Cat("\n  ", command.name, " ")));
    const std::string line = Cat("~/bin/safehouse ", command.name);
    EXPECT_TRUE(Exited(world.Host(line + " --help"), 0, Cat("Usage: safehouse ", command.name)));
    EXPECT_TRUE(Exited(world.Host(line + " --no-such"), 125, "unknown option --no-such"));
  }
  EXPECT_TRUE(Exited(world.Host("~/bin/safehouse changes list"), 125, "install Safehouse again"));
}

TEST_F(Commands, AHelperGetsTheArgumentsAsTheyWereTyped) {
  world.Setup(Cat("mkdir -p ~/bin ~/libexec/safehouse; cp ", world.prefix, "/bin/safehouse ~/bin"));
  for (const std::string name : {"cli", "copy", "mcp", "policy"}) {
    world.Write("~/libexec/safehouse/safehouse-" + name,
                Cat("#!/bin/sh\nprintf ", name, "; printf '<%s>' \"$@\""), 0755);
  }
  EXPECT_EQ(world.Setup("~/bin/safehouse changes diff last --stat -- '-a b'"),
            "copy<changes><diff><last><--stat><--><-a b>");
  EXPECT_EQ(world.Setup("~/bin/safehouse mcp --client=codex"), "mcp<mcp><--client=codex>");
  EXPECT_EQ(world.Setup("~/bin/safehouse team sign d --key ''"), "policy<team><sign><d><--key><>");
  EXPECT_EQ(world.Setup("~/bin/safehouse denials --limit 3"), "cli<denials><--limit><3>");
}

TEST_F(Commands, EachHasAHandlerInItsProgram) {
  for (const Command& command : AllCommands()) {
    Strings words = WordsOf(command);
    while (!ParseArguments(command, {words.begin() + std::ssize(WordsOf(command)), words.end()})) {
      words.emplace_back("x");
    }
    // Without a home, none gets far.
    EXPECT_THAT(world.Host("HOME= safehouse " + Join(words, " ")).status, testing::AnyOf(0, 1, 125))
        << command.name;
  }
}

TEST_F(Commands, TheUsageLineSaysHowManyOperandsThereMayBe) {
  const auto takes = [](std::string_view usage, size_t count) {
    return ParseArguments({.name = "x", .operands = usage}, Strings(count, "a")).has_value();
  };
  for (const auto& [usage, least, most] : {std::tuple{"", 0U, 0U},
                                           {"[ID|last]", 0, 1},
                                           {"read|write TARGET", 2, 2},
                                           {"[ID|last [PATH...]]", 0, 9},
                                           {"read|write TARGET [-- CMD...]", 2, 9}}) {
    for (size_t count = 0; count <= 9; ++count) {
      EXPECT_EQ(takes(usage, count), count >= least && count <= most) << usage << ": " << count;
    }
  }
}

}  // namespace
}  // namespace safehouse::test
