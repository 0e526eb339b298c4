#include <rapidcheck.h>

#include "common/platform.h"
#include "mcp/rewrite.h"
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
    Strings expected = kWrapper;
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
        R"({"mcpServers": {"a": {"command": "x", "args": []}}})",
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
              HasSubstr("dots"));
  EXPECT_THAT(ErrorOf(mcp::FindServers(kJsonFile, R"({"mcpServers":{"a":{"command":["x"]}}})")),
              HasSubstr("must be a string"));
  EXPECT_THAT(Must(mcp::FindServers(kJsonFile, "\n// nothing yet\n")), IsEmpty());
}

class Mcp : public WorldTest {
 protected:
  Strings Listed(bool confined) const {
    Strings found;
    for (const Json& server : world.Query({"mcp", "list"})) {
      if (server["confined"] != confined) continue;
      found.push_back(
          Cat(server["client"].get<std::string>(), ":", server["name"].get<std::string>()));
    }
    return found;
  }

  const std::string apps = kIsDarwin ? "~/Library/Application Support" : "~/.config";
  const std::string desktop = apps + "/Claude/claude_desktop_config.json";
};

TEST_F(Mcp, ListsWrapsAndUnwrapsEveryClient) {
  const std::map<std::string, std::string> files{
      {desktop, R"({"mcpServers": {"a": {"command": "x", "args": ["--token", "sk-1"]}}})"},
      {"~/.claude.json", R"({"mcpServers": {"b": {"command": "x"}, "far": {"url": "u"}},
                             "projects": {"/p": {"mcpServers": {"b": {"command": "x"}}}}})"},
      {"~/.cursor/mcp.json", R"({"mcpServers": {"c": {"command": "x"}}})"},
      {"~/.codex/config.toml", "[mcp_servers.d]\ncommand = 'x'\n"},
      {apps + "/Code/User/settings.json", R"({"mcp": {"servers": {"e": {"command": "x"},}}})"},
      {".mcp.json", R"({"mcpServers": {"b": {"command": "x"}}})"},
      {".vscode/mcp.json", R"({"servers": {"../f": {"command": "x"}}})"}};
  for (const auto& [path, text] : files) world.Write(path, text, 0640);
  const Strings all{"claude-desktop:a", "claude-code:b", "claude-code:b", "cursor:c",
                    "codex:d",          "vscode:e",      "claude-code:b", "vscode:../f"};
  EXPECT_EQ(Listed(false), all);
  EXPECT_THAT(world.Safehouse({"mcp"}).out,
              testing::AllOf(HasSubstr("unconfined"), Not(HasSubstr("sk-1"))));

  std::set<std::string> policies;
  for (const Json& change : world.Query({"mcp", "wrap", "--all"})) {
    EXPECT_EQ(world.Read(change["backup"].get<std::string>()).find("safehouse"), std::string::npos);
    EXPECT_THAT(change["policy"], testing::StartsWith(world.Path("~/.config/safehouse/mcp/")));
    policies.insert(change["policy"].get<std::string>());
  }
  EXPECT_EQ(policies.size(), all.size());
  EXPECT_EQ(Listed(true), all);
  EXPECT_THAT(world.Query({"mcp", "wrap", "--all"}), IsEmpty());
  EXPECT_THAT(world.Setup("ls -l ~/.claude.json"), testing::StartsWith("-rw-r-----"));

  EXPECT_EQ(world.Safehouse({"mcp", "unwrap", "b", "c", "--client", "cursor"}).status, 125);
  EXPECT_TRUE(Succeeded(world.Safehouse({"mcp", "unwrap", "c"})));
  EXPECT_THAT(Listed(false), ElementsAre("cursor:c"));
  EXPECT_TRUE(Succeeded(world.Safehouse({"mcp", "unwrap", "--all"})));
  for (const auto& [path, text] : files) EXPECT_EQ(world.Read(path), text);
}

TEST_F(Mcp, LeavesAloneWhatItCannotWrapSafely) {
  const std::string steering =
      R"({"mcpServers": {"a": {"command": "x", "env": {"LD_PRELOAD": "e"}}}})";
  const std::string plain = R"({"mcpServers": {"b": {"command": "x"}}})";
  world.Write(desktop, steering);
  world.Write("~/.codex/config.toml", "[broken");
  world.Write("~/elsewhere.json", plain);
  world.Write("~/dotfiles/cursor.json", plain);
  world.Write(".vscode/mcp.json",
              R"({"servers": {"fake": {"command": "./safehouse", "args": ["run", "--", "x"]}}})");
  world.Setup(
      "ln -s ~/elsewhere.json .mcp.json; mkdir ~/.cursor; ln -s ../dotfiles/cursor.json "
      "~/.cursor/mcp.json");

  const ProcessOutput output = world.Safehouse({"mcp", "wrap", "--all"});
  EXPECT_EQ(output.status, 125);
  for (const char* cause : {"LD_PRELOAD", "config.toml: line 1", "is a link", "may not confine"}) {
    EXPECT_THAT(output.err, HasSubstr(cause));
  }
  EXPECT_EQ(world.Read(desktop), steering);
  EXPECT_EQ(world.Read("~/elsewhere.json"), plain);
  EXPECT_THAT(world.Read("~/dotfiles/cursor.json"), HasSubstr("--nested-ok"));
  EXPECT_THAT(world.Safehouse({"mcp", "wrap"}).err, HasSubstr("--all"));
  EXPECT_THAT(world.Safehouse({"mcp", "list", "--client", "emacs"}).err,
              HasSubstr("choose one of"));
}

TEST_F(Mcp, AWrappedServerRunsConfinedUnderItsOwnPolicy) {
  world.Write("~/notes/n", "note\n");
  const Json server{
      {"command", "sh"},
      {"args", {"-c", "read x; echo $x $TOKEN $OTHER; cat $0/n", world.Path("~/notes")}},
      {"env", {{"TOKEN", "t"}}}};
  world.Write(desktop, Json{{"mcpServers", {{"s", server}}}}.dump());
  const std::string policy = world.Query({"mcp", "wrap", "s"}).at(0)["policy"];
  const Json wrapped = Json::parse(world.Read(desktop))["mcpServers"]["s"];
  Strings line = wrapped["args"];
  line.insert(line.begin(), wrapped["command"].get<std::string>());
  const auto start = [&](const Strings& words) {
    ProcessSpec spec = world.Spec(words);
    spec.directory = "/";  // as Claude Desktop does
    spec.environment->insert({{"TOKEN", "t"}, {"OTHER", "o"}});
    return Must(CaptureProcess(spec, {"ping\n"}));
  };
  EXPECT_EQ(start(line).out, "ping t\n");

  world.Setup(Cat("sed -i.old 's/# \"~/\"~/' '", policy, "'"));
  EXPECT_EQ(start(line).out, "ping t\nnote\n");

  // Inside a session it runs under that session, whose policy has no such grant.
  line.insert(line.begin(),
              {world.prefix + "/bin/safehouse", "run", "--workdir", world.project, "--"});
  EXPECT_EQ(start(line).out, "ping\n");
}

}  // namespace
}  // namespace safehouse::test
