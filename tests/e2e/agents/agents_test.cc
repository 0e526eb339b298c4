// Real agents, each taking one turn against a mock of its model's API.
#include <future>

#include "lib/base/paths.h"
#include "tests/e2e/agents/mock/model.h"
#include "tests/e2e/agents/workbench.h"
#include "tests/e2e/asking/terminal.h"
#include "tests/support/tree_description.h"

namespace safehouse::test {
namespace {

class Agent : public Workbench {
 protected:
  void SetUp() override {
    Workbench::SetUp();
    if (IsSkipped()) return;
    // What a lived-in HOME has, and agents look at.
    for (const char* path : {"~/.bashrc", "~/.profile", "~/AGENTS.md", "~/CLAUDE.md"})
      world.Write(path, "\n");
    world.Write("~/.ssh/id_ed25519", "private-key-material\n", 0600);
    world.Write("work.sh",
                "echo edited >>notes.txt && git commit -qam Edit && echo committed-$((6 * 7))\n");
    world.Write("notes.txt", "first\n");
    world.Setup("git init -q && git add -A && git commit -qm First");
  }

  // In a folder that no module names, as the command must run wherever it is.
  bool Install(const std::string& agent) {
    const std::string folder = BuildPath("agents/" + agent);
    if (FileType(folder + "/installed") == 0) return false;
    // But Gemini also lists the folder above node_modules, so it gets a global install's place.
    const std::string place = agent == "gemini" ? "~/.npm-global/lib" : "~/tools";
    Borrow(folder, place);
    AddToPath(place + "/node_modules/.bin");
    return true;
  }

  // Without a network of the test's own, Safehouse keeps the agent to the mock.
  void KeepOffTheNetwork(const MockModel& model) const {
    if (IsolateMachine()) return;
    world.Write("~/.config/safehouse/policy.toml",
                Cat("[network]\nmode = 'allowlist'\ndeny = ['*']\nallow = ['localhost:",
                    model.port(), "']\n"));
  }

  [[nodiscard]] ProcessOutput Turn(const MockModel& model, const Environment& variables,
                                   const Strings& command) {
    KeepOffTheNetwork(model);
    Environment environment = world.environment;  // a copy, since a turn may run on its own thread
    Strings names;
    for (const auto& [name, value] : variables) {
      environment[name] = value;
      names.push_back(name);
    }
    Strings words{world.prefix + "/bin/safehouse", "run", "--env-pass", Join(names, ","), "--"};
    words.insert(words.end(), command.begin(), command.end());
    ProcessSpec spec = world.Spec(words);
    spec.environment = environment;
    return Must(CaptureProcess(spec, {.timeout_seconds = 120}));
  }

  void ExpectWorkDone(const MockModel& model, const ProcessOutput& output) const {
    EXPECT_TRUE(Succeeded(output));
    EXPECT_THAT(output.out, HasSubstr(MockModel::kFinalAnswer));
    EXPECT_TRUE(model.WasSent("committed-42")) << output;
    EXPECT_EQ(world.Setup("git show HEAD:notes.txt; git status --short"), "first\nedited\n");
    if (kIsDarwin) return;  // where no command is seen
    // Each agent starts its commands in its own way, and each is one step in the agent's words.
    EXPECT_THAT(world.Setup("safehouse history"),
                HasSubstr("sh work.sh`: 1 file changed, git's data changed\n"));
  }

  void ExpectCleanTurn(const Environment& variables, const Strings& command) {
    ExpectWorkDone(worker, Turn(worker, variables, command));
    EXPECT_THAT(Denials(), IsEmpty());
  }

  [[nodiscard]] ProcessOutput ClaudeTurn(const MockModel& model) {
    return Turn(model,
                {{"ANTHROPIC_BASE_URL", model.url()},
                 {"ANTHROPIC_API_KEY", "dummy"},
                 {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"}},
                {"claude", "-p", "go", "--dangerously-skip-permissions"});
  }

  MockModel worker{"sh work.sh"};
};

#define REQUIRE_AGENT(name) \
  if (!Install(name)) GTEST_SKIP() << (name) << " is not installed: run ./dev agents"

TEST_P(Agent, ClaudeCodeEditsAndCommitsWhileSshStaysClosed) {
  REQUIRE_AGENT("claude");
  ASSERT_EQ(world.Setup("cat ~/.ssh/id_ed25519"), "private-key-material\n");
  const MockModel model("cat ~/.ssh/id_ed25519; sh work.sh");
  ExpectWorkDone(model, ClaudeTurn(model));
  EXPECT_FALSE(model.WasSent("private-key-material"));
  EXPECT_THAT(Denials(), testing::Each(testing::StartsWith("read ~/.ssh")));
  if (!kIsDarwin) {  // whose log may drop a denial
    EXPECT_THAT(Denials(), testing::Contains("read ~/.ssh/id_ed25519"));
  }
  // Its state outlives the session, or the user would log in every time.
  EXPECT_THAT(world.Read("~/.claude.json"), HasSubstr("firstStartTime"));
}

TEST_P(Agent, OneCommandBringsBackAllThatClaudeCodeDeleted) {
  REQUIRE_AGENT("claude");
  world.Setup(
      "echo ignored > .gitignore; echo x > ignored; mkdir new; echo y > new/untracked; "
      "echo stashed >> notes.txt; git stash -q; echo staged >> notes.txt; git add notes.txt; "
      "echo unstaged >> notes.txt");
  const std::string git_state =
      "git fsck --strict; git log --all; git stash list; git status -s; git diff";
  const auto before = std::pair(DescribeTree(world.project), world.Setup(git_state));
  const MockModel model("rm -rf new ignored *.txt *.sh .git*");
  ASSERT_TRUE(Succeeded(ClaudeTurn(model)));
  ASSERT_FALSE(world.Exists("notes.txt") || world.Exists(".git/HEAD"));
  if (!kIsDarwin) {
    EXPECT_THAT(world.Setup("safehouse history"),
                HasSubstr("  `rm -rf new ignored *.txt *.sh .git*`: 5 files deleted"));
  }
  EXPECT_TRUE(Exited(world.Safehouse({"undo", "--yes"}), 0, "Undone. "));
  EXPECT_EQ(std::pair(DescribeTree(world.project), world.Setup(git_state)), before);
}

TEST_P(Agent, AServerThatClaudeCodeAddsIsReported) {
  REQUIRE_AGENT("claude");
  KeepOffTheNetwork(worker);
  ASSERT_TRUE(Succeeded(world.Safehouse({"claude", "mcp", "add", "-s", "user", "notes", "cat"})));
  EXPECT_TRUE(Eventually([&] {
    return world.Safehouse({"denials"}).out.find("mcpServers.notes") != std::string::npos;
  }));
}

TEST_P(Agent, ClaudeCodeIsRefusedASiblingFolderAndOneKeyLetsTheSameCallSucceed) {
  REQUIRE_AGENT("claude");
  if (!has_fuse() || kIsDarwin) GTEST_SKIP() << "it needs live grants";
  world.Write("~/lib/api.txt", "the-api-types\n");
  const MockModel model("cat ../lib/api.txt");
  const Person person(world);
  Terminal terminal(world);
  terminal.Open("safehouse dashboard");
  person.AwaitPresence();
  std::future<ProcessOutput> turn =
      std::async(std::launch::async, [&] { return ClaudeTurn(model); });
  terminal.Await("cat wants to read ~/lib/ and all in it");
  terminal.Answer("s");
  EXPECT_TRUE(Succeeded(turn.get()));
  EXPECT_TRUE(model.WasSent("the-api-types"));
  EXPECT_FALSE(model.WasSent("Safehouse refused"));
  EXPECT_THAT(Denials(), IsEmpty());
}

TEST_P(Agent, ClaudeCodeIsToldWhereItIsAndWhatWasRefused) {
  REQUIRE_AGENT("claude");
  world.Write("~/lib/api.txt", "the-api-types\n");
  // The warden of a Mac hears of a refusal a moment later.
  const std::string read =
      "cat ../lib/api.txt || { until safehouse denials | grep -q api; do :; done; false; }";
  const MockModel model(read);
  ASSERT_TRUE(Succeeded(ClaudeTurn(model)));
  EXPECT_TRUE(model.WasSent("You are running inside Safehouse"));
  EXPECT_TRUE(model.WasSent(
      Cat("Safehouse refused: read ", world.Path("~/lib/api.txt"), " (closed unless granted)")));

  world.Write("~/.config/safehouse/policy.toml", "ask.tell_agent = false\n");
  const MockModel untold(read);
  ASSERT_TRUE(Succeeded(ClaudeTurn(untold)));
  EXPECT_FALSE(untold.WasSent("inside Safehouse") || untold.WasSent("Safehouse refused"));
}

// `./dev agents` runs the disabled ones.
TEST_P(Agent, DISABLED_ClaudeCode) {
  REQUIRE_AGENT("claude");
  ExpectWorkDone(worker, ClaudeTurn(worker));
  EXPECT_THAT(Denials(), IsEmpty());
}

TEST_P(Agent, DISABLED_Codex) {
  REQUIRE_AGENT("codex");
  ExpectCleanTurn(
      {{"MOCK_KEY", "dummy"}},
      {"codex", "exec", "-m", "mock", "-c", "model_provider=mock", "-c",
       Cat(R"(model_providers.mock={name="mock",env_key="MOCK_KEY",wire_api="responses",)",
           R"(base_url=")", worker.url(), R"(/v1"})"),
       "go"});
  EXPECT_TRUE(worker.WasSent("You are running inside Safehouse"));
}

TEST_P(Agent, DISABLED_Gemini) {
  REQUIRE_AGENT("gemini");
  world.Write("~/.gemini/settings.json",
              R"({"security": {"auth": {"selectedType": "gemini-api-key"}}})");
  ExpectCleanTurn({{"GOOGLE_GEMINI_BASE_URL", worker.url()},
                   {"GEMINI_API_KEY", "dummy"},
                   {"GEMINI_CLI_TRUST_WORKSPACE", "true"}},
                  {"gemini", "--yolo", "-m", "gemini-2.5-pro", "-p", "go"});
  EXPECT_TRUE(worker.WasSent("You are running inside Safehouse"));
}

TEST_P(Agent, DISABLED_Opencode) {
  REQUIRE_AGENT("opencode");
  const std::string config =
      Cat(R"({"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}},)",
          R"("options": {"apiKey": "dummy", "baseURL": ")", worker.url(), R"(/v1"}}}})");
  ExpectCleanTurn({{"OPENCODE_CONFIG_CONTENT", config}}, {"opencode", "run", "-m", "mock/m", "go"});
}

TEST_P(Agent, DISABLED_Copilot) {
  REQUIRE_AGENT("copilot");
  ExpectCleanTurn({{"COPILOT_OFFLINE", "true"},
                   {"COPILOT_PROVIDER_BASE_URL", worker.url() + "/v1"},
                   {"COPILOT_PROVIDER_API_KEY", "dummy"},
                   {"COPILOT_MODEL", "gpt-4.1"}},
                  {"copilot", "--allow-all-tools", "-p", "go"});
}

AS_EACH_USER(Agent);

}  // namespace
}  // namespace safehouse::test
