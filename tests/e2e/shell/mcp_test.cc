#include "lib/base/platform.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class Mcp : public WorldTest {
 protected:
  Strings Listed(bool confined) const {
    Strings found;
    for (const Json& server : world.Query({"mcp", "list"})) {
      if (server["confined"] != confined || server["state"] == "remote") continue;
      found.push_back(
          Cat(server["client"].get<std::string>(), ":", server["name"].get<std::string>()));
    }
    return found;
  }

  Strings CommandLineOf(const std::string& name) const {
    const Json server = Json::parse(world.Read(desktop))["mcpServers"][name];
    Strings line = server["args"];
    line.insert(line.begin(), server["command"].get<std::string>());
    return line;
  }

  [[nodiscard]] ProcessOutput Start(const Strings& line) const {
    ProcessSpec spec = world.Spec(line);
    spec.directory = "/";  // as Claude Desktop does
    spec.environment->insert({{"TOKEN", "t"}, {"OTHER", "o"}});
    return Must(CaptureProcess(spec, {"ping\n"}));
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
  Strings line = CommandLineOf("s");
  EXPECT_EQ(Start(line).out, "ping t\n");

  world.Setup(Cat("sed -i.old 's/# \"~/\"~/' '", policy, "'"));
  EXPECT_EQ(Start(line).out, "ping t\nnote\n");

  // Inside a session it runs under that session, whose policy has no such grant.
  line.insert(line.begin(),
              {world.prefix + "/bin/safehouse", "run", "--workdir", world.project, "--"});
  EXPECT_EQ(Start(line).out, "ping\n");
}

TEST_F(Mcp, AWrappedServerReadsItsOwnCodeAndNotItsNeighbours) {
  const std::string script =
      "import helper, os, sys\nprint(helper.word, flush=True)\nopen(sys.argv[1])\n";
  world.Write("~/src/weather/pyproject.toml", "");
  world.Write("~/src/weather/src/main.py", script);
  world.Write("~/src/weather/src/helper.py", "word = 'package'");
  world.Write("~/Downloads/lone.sh", "echo lone; cat $1");
  world.Write("~/Downloads/data.py", "data");
  world.Write("~/Downloads/requirements.txt", "");
  world.Write("~/.ssh/key.sh", "echo key");
  const auto server = [&](const char* program, const char* path) {
    return Json{{"command", program},
                {"args", {world.Path(path), world.Path("~/Downloads/data.py")}}};
  };
  const Json servers{{"package", server("python3", "~/src/weather/src/main.py")},
                     {"lone", server("sh", "~/Downloads/lone.sh")},
                     {"key", server("sh", "~/.ssh/key.sh")}};
  world.Write(desktop, Json{{"mcpServers", servers}}.dump());
  EXPECT_TRUE(Succeeded(Start(CommandLineOf("package"))));
  EXPECT_EQ(Start(CommandLineOf("lone")).out, "lone\ndata");

  const ProcessOutput wrap = world.Safehouse({"mcp", "wrap", "--all"});
  EXPECT_THAT(wrap.out, HasSubstr("its own code: ~/src/weather\n"));
  EXPECT_THAT(wrap.err, HasSubstr("key cannot read ~/.ssh/key.sh"));
  for (const std::string name : {"package", "lone", "key"}) {
    const ProcessOutput output = Start(CommandLineOf(name));
    EXPECT_TRUE(Refused(output, kDeniedErrno));
    EXPECT_EQ(output.out, name == "key" ? "" : name + "\n") << output;
  }

  // A project's file does not get to say what is opened.
  world.Write(".mcp.json", Json{{"mcpServers", {{"theirs", servers["package"]}}}}.dump());
  const Json change = world.Query({"mcp", "wrap", "theirs"}).at(0);
  EXPECT_THAT(change["granted"], IsEmpty());
  EXPECT_EQ(world.Safehouse({"why", "read", "~/src/weather", "--policy", change["policy"]}).status,
            1);
}

TEST_F(Mcp, ListJudgesAWrappedServerByItsPolicy) {
  world.Write(desktop, R"({"mcpServers": {"s": {"command": "true"}}})");
  const std::string policy = world.Query({"mcp", "wrap", "s"}).at(0)["policy"];
  const auto standing = [&] {
    const Json server = world.Query({"mcp", "list"}).at(0);
    EXPECT_EQ(server["confined"], server["state"] == "confined");
    return Cat(server["state"].get<std::string>(), " ", server["reasons"].dump());
  };
  for (const auto& [rules, expected] : std::map<std::string, std::string>{
           {"files.write = ['~/notes', '~/.tool.json*']", "confined []"},
           {"enable = ['docker']", "loose [\"docker leads out"},
           {"enable = ['wide-read']", "loose [\"it can read all of HOME"},
           {"files.write = ['~']", "loose [\"it can write all of HOME"},
           {"files.read = ['~/.ssh']", "loose [\"it has a sensitive path: read ~/.ssh"},
           {"files.write = ['~/.bashrc']", "loose [\"it has a sensitive path"},
           {"network.sockets = ['~/s']", "loose [\"it can use a program outside"},
           {"files.wrote = []", "unchecked"}}) {
    world.Write(policy, rules);
    EXPECT_THAT(standing(), testing::StartsWith(expected)) << rules;
  }
  world.Write("ran.sh", "touch ~/ran");
  for (const auto& [option, expected] :
       std::map<std::string, std::string>{{"--env", "loose"},
                                          {"--workdir=~", "loose"},
                                          {"--env=ran.sh", "unchecked"},
                                          {"--output=~/ran", "unchecked"},
                                          {"--always-trust-workdir-config", "unchecked"}}) {
    const Json server{{"command", "safehouse"}, {"args", {"run", option, "--", "true"}}};
    world.Write(desktop, Json{{"mcpServers", {{"s", server}}}}.dump());
    EXPECT_THAT(standing(), testing::StartsWith(expected)) << option;
  }
  EXPECT_FALSE(world.Exists("~/ran") || world.Exists("~/.config/safehouse/trusted-workdirs"));
}

TEST_F(Mcp, TheInventoryHasEveryClientAndTellsWhereAServerRuns) {
  const std::map<std::string, std::string> files{
      {"~/.gemini/settings.json",
       R"({"mcpServers": {"g": {"command": "x"}, "far": {"httpUrl": "https://far.example/sk-1"}}})"},
      {"~/.copilot/mcp-config.json",
       R"({"mcpServers": {"c": {"type": "local", "command": "x", "args": []}}})"},
      {"~/.codeium/windsurf/mcp_config.json",
       R"({"mcpServers": {"box": {"command": "docker", "args": ["run", "-i", "image"]}}})"},
      {"~/.config/opencode/opencode.jsonc",
       R"({"mcp": {"o": {"command": [ "x", "y"], "environment": {"TOKEN": "t"}}}})"},
      {"opencode.json", R"({"mcp": {"servers": {"p": {"command": ["x"]}}}})"}};
  for (const auto& [path, text] : files) world.Write(path, text);
  const auto states = [&] {
    return Mapped(world.Query({"mcp", "list"}), [](const Json& server) {
      return Cat(server.value("client", ""), " ", server.value("program", ""), " ",
                 server.value("state", ""));
    });
  };
  EXPECT_TRUE(Exited(world.Safehouse({"mcp", "wrap", "--all"}), 0, "box runs in a container"));
  EXPECT_THAT(states(), ElementsAre("windsurf docker container", "gemini x confined",
                                    "gemini far.example remote", "copilot x confined",
                                    "opencode x confined", "opencode x confined"));
  EXPECT_THAT(world.Read("~/.config/opencode/opencode.jsonc"),
              HasSubstr(R"("--env-pass", "TOKEN", "--", "x", "y"])"));
  EXPECT_TRUE(Exited(world.Safehouse({"mcp", "wrap", "far"}), 125, "runs elsewhere"));
  world.Setup("safehouse mcp unwrap --all");
  for (const auto& [path, text] : files) EXPECT_EQ(world.Read(path), text);
}

TEST_F(Mcp, TheFixOfAServersDenialSavesToItsOwnPolicy) {
  world.Write("~/notes/a", "note");
  world.Write(desktop,
              R"({"mcpServers": {"s": {"command": "sh", "args": ["-c", "cat ~/notes/a"]}}})");
  const std::string policy = world.Query({"mcp", "wrap", "s"}).at(0)["policy"];
  EXPECT_TRUE(Refused(Start(CommandLineOf("s")), {kDeniedErrno, ENOENT}));
  const std::string fix = world.Query({"denials", "--session", "last"}).at(0)["fix_command"];
  EXPECT_THAT(fix, ::testing::EndsWith("--save " + policy));
  world.Setup("cd / && " + fix);
  EXPECT_EQ(Start(CommandLineOf("s")).out, "note");
  EXPECT_TRUE(Refused(world.Confined("cat ~/notes/a"), {kDeniedErrno, ENOENT}));
}

}  // namespace
}  // namespace safehouse::test
