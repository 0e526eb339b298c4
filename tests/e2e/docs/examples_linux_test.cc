// Follows each page from top to bottom on a new account. A command that cannot be run here is
// printed with the reason, and reference_test.cc holds it against the option tables all the same.
#include <iostream>
#include <regex>

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "tests/e2e/docs/manual.h"
#include "tests/e2e/docs/newcomer.h"

namespace safehouse::test {
namespace {

class Examples : public testing::TestWithParam<std::string> {
 protected:
  // Ids, pids and times differ at each run, and so does the width of columns.
  std::string Steady(std::string text) const {
    for (size_t at = 0; (at = text.find(world.home)) != std::string::npos;) {
      text.replace(at, world.home.size(), "/home/you");
    }
    static const std::regex kVarying(R"([0-9a-f]{12}|\d\d:\d\d:\d\d|pid \d+|\s+)");
    return std::regex_replace(text, kVarying, " ");
  }

  void Run(const Example& example) {
    const std::string& command = example.command;
    SCOPED_TRACE(command);
    if (command.starts_with("./dev ")) {
      EXPECT_NE(FileType(SourcePath("tools/" + SplitList(command, ' ')[1])), 0U);
    }
    if (const std::string why = WhyNotRun(command); !why.empty()) {
      std::cout << "NOT RUN, since it " << why << ": " << command << '\n';
      return;
    }
    const ProcessOutput output =
        world.Host(Cat("set -eo pipefail\n", StepsBefore(command), "\n", AsTyped(command), " 2>&1"),
                   "typed-at-the-prompt\n");
    const bool is_verdict = command.starts_with("safehouse why ") && output.status == 1;
    EXPECT_TRUE(output.status == 0 || is_verdict || !example.output.empty()) << output;
    for (const std::string& line : example.output) {
      EXPECT_THAT(Steady(output.out), HasSubstr(Steady(line)));
    }
  }

  // By the program that would read it.
  void CheckToml(const std::string& text) {
    const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
    std::string file = text.starts_with("# .safehouse.toml") ? ".safehouse.toml" : "~/example.toml";
    std::string content = text;
    std::string check = "safehouse policy check " + file;
    if (has("[[repository]]") || has("[export]") || has("[locked") || has("[trial]") ||
        has("[secret.")) {
      file = text.starts_with("# acme/team.toml") ? "acme/team.toml" : "~/set/team.toml";
      content = has("version =") ? text : "name = 'example'\nversion = 1\n" + text;
      check = "safehouse policy check " + file;
    } else if (has("source =")) {  // a member's own file has the format of root's
      file = "~/enrolled/teams/example.toml";
      check =
          "export SAFEHOUSE_STATE_DIR=~/enrolled; trap 'safehouse daemon stop' EXIT; "
          "safehouse team status";
    } else if (has("[audit]")) {
      file = "~/.config/safehouse/daemon.toml";
      check = "safehouse daemon restart";
    }
    world.Write(file, content);
    EXPECT_TRUE(Succeeded(world.Host(check)));
  }

  void CheckProfile(const std::string& text) {
    world.Write("~/example.sb", text);
    for (const char* target : {"linux", "darwin"}) {
      EXPECT_TRUE(Succeeded(
          world.Safehouse({"profile", "--target", target, "--append-profile", "~/example.sb"})));
    }
  }

  World world;
};

TEST_P(Examples, WorkAsPrinted) {
  if (!IsolateMachine()) GTEST_SKIP() << "needs root, for FUSE and a network of its own";
  FurnishForNewcomer(world);
  for (const CodeBlock& block : ReadPage(GetParam()).blocks) {
    SCOPED_TRACE(Cat(GetParam(), ":", block.line));
    if (block.language == "toml") CheckToml(block.text);
    if (block.language == "scheme") CheckProfile(block.text);
    if (block.language.empty()) {
      EXPECT_THAT(block.text, Not(HasSubstr("$ safehouse"))) << "mark the block `console`";
    }
    for (const Example& example : ExamplesIn(block)) Run(example);
  }
}

INSTANTIATE_TEST_SUITE_P(In, Examples, testing::ValuesIn(PagePaths()), [](const auto& page) {
  std::string name(BaseName(page.param).substr(0, BaseName(page.param).rfind('.')));
  std::ranges::replace(name, '-', '_');
  return name;
});

}  // namespace
}  // namespace safehouse::test
