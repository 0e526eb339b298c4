#include <rapidcheck.h>

#include "cli/mcp/helper/servers.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

const mcp::ConfigFile kJsonFile{.tables = {Strings{"mcpServers"}}};
const mcp::ConfigFile kTomlFile{.format = mcp::Format::kToml, .tables = {Strings{"mcp_servers"}}};
const Strings kWrapper{"/a \"b\"\\é😀/safehouse", "run", "--nested-ok", "--"};

// Wraps every server, checks the result and unwraps it again.
std::string ThereAndBack(const mcp::ConfigFile& file, const std::string& text) {
  const auto before = Must(mcp::FindServers(file, text));
  EXPECT_THAT(before, Not(IsEmpty())) << text;
  std::vector<mcp::Change> wrap, unwrap;
  for (size_t i = 0; i < before.size(); ++i) {
    wrap.push_back({i, kWrapper});
    unwrap.push_back({i, {}});
  }
  const std::string wrapped = Must(mcp::Rewrite(file, text, wrap));
  const auto after = Must(mcp::FindServers(file, wrapped));
  for (size_t i = 0; i < before.size(); ++i) {
    Strings expected = before[i].is_remote() ? Strings() : kWrapper;
    expected.insert(expected.end(), before[i].command_line.begin(), before[i].command_line.end());
    EXPECT_EQ(after.at(i).command_line, expected);
  }
  return Must(mcp::Rewrite(file, wrapped, unwrap));
}

std::string AsWindowsSavesIt(std::string_view text) {
  return "\xEF\xBB\xBF" + Join(Split(text, '\n'), "\r\n");
}

TEST(McpRewrite, UnwrappingRestoresEveryByteOfJson) {
  for (const std::string text :
       {R"({"mcpServers":{"a":{"command":"x"}}})",
        R"({"mcpServers":{"a":{"command":[ /* first */ "x","y"]}}})",
        R"({"mcpServers": {"a": {"command": "x", "args": []}}})",
        R"({"mcpServers":{"a":{"command":"x", "args":[]}}})",
        R"({"n": 1.50e1,"mcpServers":{"a":{"args":["--","é"],"timeout":5,"command":"\u0078"}}})",
        R"(// "mcpServers": {
{ "url": "http://x/*y*/", "mcpServers": { /* é */
    "a": { "command": "x", // why
      "args": [ // first
        "1", "2",
      ], },
    "remote": { "url": "https://example.test" },
    "b": { "command": "y" /* last */ },
}, }
)"}) {
    EXPECT_EQ(ThereAndBack(kJsonFile, text), text);
    EXPECT_EQ(ThereAndBack(kJsonFile, AsWindowsSavesIt(text)), AsWindowsSavesIt(text));
  }
}

TEST(McpRewrite, UnwrappingRestoresEveryByteOfToml) {
  for (const std::string text : {
           "[mcp_servers.a]\ncommand = 'x'",
           "mcp_servers.a.command = \"x\" # why\n\n[other]\n",
           "# é\n[mcp_servers]\n\"é😀\" = { command = \"é\" }\nb = { args = [], command = 'y' }\n",
           "[mcp_servers.a]\n  command = \"x\"\n  args = [\n  \"1\", # "
           "one\n]\n[mcp_servers.a.env]\nK = '1'\n",
       }) {
    EXPECT_EQ(ThereAndBack(kTomlFile, text), text);
    EXPECT_EQ(ThereAndBack(kTomlFile, AsWindowsSavesIt(text)), AsWindowsSavesIt(text));
  }
}

TEST(McpRewrite, AnyWordsSurviveInAnyLayout) {
  const auto word = rc::gen::map(
      rc::gen::container<Strings>(rc::gen::elementOf(Strings{
          "a", "\"", "\\", "//", "/*", "*/", ",", "]", "}", "é", "😀", "\n", " ", "--", "#"})),
      [](const Strings& pieces) { return Join(pieces, ""); });
  EXPECT_TRUE(rc::check([&] {
    Json document{{*word + "k", *word}};
    document["mcpServers"][*word] = {{"command", *word}, {"args", {*word, *word, *word}}};
    const int indent = *rc::gen::inRange(-1, 5);
    const std::string text = document.dump(indent, ' ', *rc::gen::arbitrary<bool>());
    RC_ASSERT(ThereAndBack(kJsonFile, text) == text);

    // The program that owns the file may save it again in its own layout.
    const std::string saved =
        Json::parse(Must(mcp::Rewrite(kJsonFile, text, {{0, kWrapper}}))).dump(2);
    RC_ASSERT(Json::parse(Must(mcp::Rewrite(kJsonFile, saved, {{0, {}}}))) == document);
  }));
}

TEST(McpRewrite, RefusesWhatItCannotRead) {
  EXPECT_THAT(ErrorOf(mcp::FindServers(kJsonFile, "{\n\"token\": sk-123}")),
              testing::AllOf(HasSubstr("line 2"), Not(HasSubstr("sk-"))));
  EXPECT_THAT(ErrorOf(mcp::FindServers(kJsonFile, "{} /* open")), HasSubstr("not valid JSON"));
  EXPECT_THAT(ErrorOf(mcp::FindServers(kJsonFile, std::string(100000, '['))), HasSubstr("deep"));
  EXPECT_THAT(ErrorOf(mcp::FindServers(kTomlFile, "\n[a")), HasSubstr("line 2"));
  EXPECT_THAT(ErrorOf(mcp::FindServers(kTomlFile, Join(Strings(100000, "a"), ".") + "=1")),
              HasSubstr("nested too deeply"));
  // No line of this is deep by itself.
  const std::string key = Join(Strings(40, "a"), ".");
  EXPECT_THAT(ErrorOf(mcp::FindServers(kTomlFile, "a=[\n" + Join(Strings(120, "{" + key), "=[\n"))),
              HasSubstr("nested too deeply"));
  EXPECT_THAT(ErrorOf(mcp::FindServers(kJsonFile, R"({"mcpServers":{"a":{"command":["x", 1]}}})")),
              HasSubstr("must be a string"));
  EXPECT_THAT(Must(mcp::FindServers(kJsonFile, "\n// nothing yet\n")), IsEmpty());
}

}  // namespace
}  // namespace safehouse::test
