// What the manual and --help say, held against the real commands and option tables.
#include <set>

#include "lib/base/paths.h"
#include "tests/e2e/docs/manual.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

// Of the lines of a help text that are indented under `heading`, the part before two spaces.
Strings HelpEntries(std::string_view help, std::string_view heading) {
  Strings entries;
  bool inside = false;
  for (const std::string_view line : SplitLines(help)) {
    if (!line.starts_with(' ')) inside = line == heading;
    if (!inside || !line.starts_with("  ") || line.starts_with("   ")) continue;
    entries.emplace_back(line.substr(2, line.find("  ", 2) - 2));
  }
  return entries;
}

std::string OptionName(std::string_view word) {
  return std::string(word.substr(0, word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-")));
}

class Reference : public WorldTest {
 protected:
  void SetUp() override {
    for (const std::string& name : HelpEntries(world.Safehouse({"--help"}).out, "Commands")) {
      Strings words = SplitList(name, ' ');
      words.emplace_back("--help");
      const std::string help = world.Safehouse(words).out;
      Strings& own = options[name] = {"--help"};
      for (const std::string& entry : HelpEntries(help, "Options"))
        own.push_back(OptionName(entry));
      for (const std::string& line : HelpEntries(help, "Examples")) help_examples.push_back(line);
    }
    ASSERT_THAT(options["run"], testing::Contains("--workdir"));
  }

  bool IsFirstWord(const std::string& word) const {
    const auto next = options.lower_bound(word);
    return next != options.end() && (next->first + " ").starts_with(word + " ");
  }

  // `words` follow "safehouse". Returns the first that no table has, or nothing.
  std::string UnknownWord(const Strings& words) const {
    if (words.empty() || words[0] == "--version" || words[0] == "--help") return {};
    if (words[0] == "--builtin") return UnknownWord({words.begin() + 1, words.end()});
    std::string name = words[0].starts_with("--") ? "run" : words[0];
    if (!IsFirstWord(name)) return name;
    if (!options.contains(name)) {
      const bool has_verb = words.size() > 1 && std::islower(words[1][0]) != 0;
      if (words.size() == 1 || (!has_verb && !options.contains(name + " list"))) return {};
      name += has_verb ? " " + OptionName(words[1]) : " list";
      if (!options.contains(name)) return name;
    }
    for (std::string_view word : words) {
      if (word == "--" || word == "|" || word == "&&") break;
      if (word.starts_with('[')) word.remove_prefix(1);
      if (word.starts_with("--") && !Contains(options.at(name), OptionName(word))) {
        return std::string(word);
      }
    }
    return {};
  }

  // For each call of safehouse in a line of shell.
  void ExpectKnown(const std::string& line, const std::string& place) const {
    const Strings words = SplitList(line, ' ');
    for (auto word = words.begin(); word != words.end(); ++word) {
      const bool starts_command =
          word == words.begin() || word[-1] == "|" || word[-1] == "&&" || word[-1] == "-c";
      if (!word->ends_with("$(safehouse") && (*word != "safehouse" || !starts_command)) continue;
      EXPECT_EQ(UnknownWord({word + 1, words.end()}), "") << place << ": " << line;
    }
  }

  std::map<std::string, Strings> options;  // by command
  Strings help_examples;
};

TEST_F(Reference, EveryCommandAndOptionThatIsNamedExists) {
  ASSERT_EQ(UnknownWord({"policy", "chek"}), "policy chek");
  ASSERT_EQ(UnknownWord({"denials", "--sinse", "1h"}), "--sinse");
  for (const std::string& line : help_examples) ExpectKnown(line, "--help");
  for (const std::string& path : PagePaths()) {
    const Page page = ReadPage(path);
    for (const CodeBlock& block : page.blocks) {
      for (const Example& example : ExamplesIn(block)) ExpectKnown(example.command, path);
    }
    // Tables and prose leave out the word "safehouse".
    for (const std::string& span : page.spans) {
      const bool is_short = IsFirstWord(span.substr(0, span.find(' '))) && Contains(span, ' ') &&
                            span.find(" = ") == std::string::npos;
      ExpectKnown(is_short ? "safehouse " + span : span, path);
    }
  }
}

TEST_F(Reference, EveryCommandAndOptionIsInTheManual) {
  std::set<std::string> named;
  std::string manual;
  for (const std::string& path : PagePaths()) manual += Must(ReadFile(SourcePath(path)));
  for (size_t at = 0; (at = manual.find("--", at)) != std::string::npos; at += 2) {
    named.insert(OptionName(std::string_view(manual).substr(at)));
  }
  for (const auto& [command, own] : options) {
    const std::string verb = Cat('`', command.substr(command.find(' ') + 1), '`');
    EXPECT_TRUE(manual.find(command) != std::string::npos || manual.find(verb) != std::string::npos)
        << command;
    for (const std::string& option : own) {
      EXPECT_TRUE(named.contains(option)) << command << " " << option;
    }
  }
}

TEST(Manual, EveryLinkLeadsSomewhereAndTheReadmeListsEveryPage) {
  for (const std::string& path : PagePaths()) {
    if (path != "README.md") {
      EXPECT_THAT(ReadPage("README.md").links, testing::Contains(path));
    }
    for (const std::string& link : ReadPage(path).links) {
      if (link.find("://") != std::string::npos) continue;
      const std::vector<std::string_view> parts = Split(link, '#');
      const std::string target =
          parts[0].empty() ? path : NormalizePath(parts[0], ParentOf("/" + path)).substr(1);
      EXPECT_NE(FileType(SourcePath(target)), 0U) << path << ": " << link;
      if (parts.size() == 1 || FileType(SourcePath(target)) == 0) continue;
      EXPECT_THAT(ReadPage(target).anchors, testing::Contains(parts[1])) << path << ": " << link;
    }
  }
}

}  // namespace
}  // namespace safehouse::test
