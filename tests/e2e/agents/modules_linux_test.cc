// What the agents' modules do beyond granting, tried with stand-ins for the agents.
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class AgentModule : public EverySettingTest {
 protected:
  // Returns the changes that were reported.
  std::vector<Json> SaveAsClaude(const std::string& content) const {
    world.Write("new.json", content);
    // As the real one does: by a rename, or failing that in place.
    EXPECT_TRUE(Succeeded(world.Confined(
        "cp new.json ~/.claude.json.tmp && mv ~/.claude.json{.tmp,} || cp new.json ~/.claude.json",
        {"--enable", "claude-code"})));
    EXPECT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
    std::vector<Json> changes = LastDenials(world);
    std::erase_if(changes, [](const Json& denial) { return denial["refused"] == true; });
    return changes;
  }
};
IN_EVERY_SETTING(AgentModule);

TEST_P(AgentModule, OnlyChangesToClaudeCodesServersAreReported) {
  Json state{{"history", std::string(2 * kMebibyte, 'x')},
             {"mcpServers", {{"kept", {{"command", "a"}}}, {"dropped", {{"command", "b"}}}}}};
  world.Write("~/.claude.json", state.dump());
  state["starts"] = 2;
  state["projects"]["/a.b"]["mcpServers"] = Json::object();
  state["mcpServers"].erase("dropped");
  EXPECT_THAT(SaveAsClaude(state.dump(2)), IsEmpty());

  state["starts"] = 3;
  Json changed = state;
  changed["mcpServers"]["kept"]["env"]["TOKEN"] = "sk-1";
  changed["projects"]["/a.b"]["mcpServers"]["new"]["command"] = "c";
  const std::vector<Json> reports = SaveAsClaude(changed.dump());
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_THAT(reports[0]["rule"], HasSubstr("mcpServers.kept, projects./a.b.mcpServers.new"));
  EXPECT_THAT(reports[0].dump(), Not(HasSubstr("sk-1")));
  world.Setup(reports[0]["fix"]);
  EXPECT_TRUE(Json::parse(world.Read("~/.claude.json")) == state) << "only the servers go back";
}

TEST_P(AgentModule, ClaudeCodeStateThatCannotBeCheckedIsReported) {
  for (const std::string& content :
       {std::string(R"({"mcpServers": [{"command": "a"}]})"), std::string(R"({"a": "\ud800"})"),
        std::string(100'000, '[') + std::string(100'000, ']')}) {
    world.Write("~/.claude.json", "{}");
    EXPECT_EQ(SaveAsClaude(content).size(), 1U) << content.substr(0, 40);
  }
}

TEST_P(AgentModule, ClaudeCodesStateIsMadeWhereTheSessionCouldNotMakeIt) {
  world.Setup("safehouse run -- true; safehouse why read x -- claude");
  EXPECT_FALSE(world.Exists("~/.claude.json"));
  const Strings claude{"--enable", "claude-code"};
  const ProcessOutput first = world.Confined("cat ~/.claude.json", claude);
  EXPECT_TRUE(has_fuse() ? Exited(first, 1, "No such file") : Succeeded(first));
  EXPECT_EQ(first.out, has_fuse() ? "" : "{}");
  world.Setup("rm -f ~/.claude.json");
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces";
  EXPECT_EQ(world.Confined("cat ~/.claude.json; echo 1 > ~/.claude.json", claude).out, "{}");
  EXPECT_EQ(world.Confined("cat ~/.claude.json", claude).out, "1\n");
}

TEST_P(AgentModule, CodexsCountOfTipsIsNotReported) {
  const auto is_reported = [&](const std::string& before, const std::string& after) {
    world.Write("~/.codex/config.toml", before);
    world.Write("new.toml", after);
    EXPECT_TRUE(Succeeded(world.Confined(
        "cp new.toml ~/.codex/new && mv ~/.codex/{new,config.toml}", {"--enable=codex"})));
    EXPECT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
    return !FindDenial(world, "write", "~/.codex/config.toml").is_null();
  };
  const std::string model = "model = 'a'\n";
  const std::string tips = "[tui]\ndone = true\n[tui.model_availability_nux]\n'b' = 2\n";
  EXPECT_FALSE(is_reported(model, model + tips));
  EXPECT_TRUE(is_reported(model, tips + model));
  EXPECT_TRUE(is_reported(model, Cat(model, tips, "[mcp_servers.a]\nenabled = true\n")));
  EXPECT_TRUE(is_reported("a = '''\n[tui]\n'''", Cat("a = '''\n", tips, "[tui]\n'''")));
}

TEST_P(AgentModule, CodexIsToldToLeaveItsOwnSandboxOff) {
  for (const char* name : {"codex", "npx", "other"}) world.Write(name, "#!/bin/sh\necho $@", 0755);
  world.Write("~/.config/safehouse/policy.toml", "[ask]\ntell_agent = false\n");
  const std::string setting = "-c sandbox_mode=\"danger-full-access\"";
  EXPECT_EQ(world.Safehouse({"./codex", "exec", "go"}).out, setting + " exec go\n");
  EXPECT_EQ(world.Safehouse({"./npx", "-y", "@openai/codex", "go"}).out,
            Cat("-y @openai/codex ", setting, " go\n"));
  EXPECT_EQ(world.Safehouse({"--enable=codex", "./other", "go"}).out, "go\n");
}

TEST_P(AgentModule, GeminiGetsNoFolderThatItWouldAskAbout) {
  world.Write("gemini", "#!/bin/sh\necho given $@", 0755);
  const auto in_terminal = [&](const char* arguments) {
    return world.Setup(Cat("script -qec 'safehouse ./gemini ", arguments, "' /dev/null"));
  };
  const auto is_told = testing::HasSubstr("given --include-directories=/dev/safehouse/");
  EXPECT_THAT(in_terminal("--yolo"), testing::HasSubstr("given --yolo"));
  EXPECT_THAT(in_terminal("-p go"), is_told);
  world.Write("~/.gemini/trustedFolders.json", R"({"/dev/safehouse": "TRUST_FOLDER"})");
  EXPECT_THAT(in_terminal("--yolo"), is_told);
  EXPECT_THAT(in_terminal("mcp list"), testing::HasSubstr("given mcp list"));
}

TEST_P(AgentModule, CodexCannotHandItsCommandsToAServerOutside) {
  const std::string socket = "~/.codex/app-server-control/app-server-control.sock";
  // Nobody listens on these, so a connection that the sandbox lets through is refused by the
  // kernel.
  world.Write(
      "~/.codex/try.py",
      "import socket, sys\ngetattr(socket.socket(socket.AF_UNIX), sys.argv[1])(sys.argv[2])");
  const std::string in_folder = "cd ~/.codex; python3 try.py ";
  const std::string control = "app-server-control/app-server-control.sock";
  world.Setup(Cat("mkdir ~/.codex/app-server-control; ", in_folder, "bind ", control, "; ",
                  in_folder, "bind other.sock"));
  const Strings options{"--enable", "codex,host-sockets"};
  EXPECT_THAT(world.Confined(in_folder + "connect other.sock", options).err,
              HasSubstr("ConnectionRefused"));
  EXPECT_THAT(world.Confined(Cat(in_folder, "connect ", control), options).err,
              HasSubstr("PermissionError"));
  EXPECT_THAT(FindDenial(world, "connect", socket)["rule"], HasSubstr("deny socket"));
}

}  // namespace
}  // namespace safehouse::test
