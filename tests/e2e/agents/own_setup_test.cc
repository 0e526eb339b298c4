// What of a user's own set-up reaches each agent, tried with stand-ins for the agents.
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

using AgentSetup = EverySettingTest;
IN_EVERY_SETTING(AgentSetup);

TEST_P(AgentSetup, ProviderAndPrivacyVariablesArriveAndKeysDoNot) {
  const Strings settings{
      "ANTHROPIC_BASE_URL",       "COPILOT_PROVIDER_BASE_URL",     "DISABLE_TELEMETRY",
      "GEMINI_TELEMETRY_ENABLED", "GOOGLE_GEMINI_BASE_URL",        "MAX_THINKING_TOKENS",
      "OPENAI_BASE_URL",          "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "OPENCODE_DISABLE_LSP_DOWNLOAD"};
  const Strings keys{"ANTHROPIC_API_KEY",    "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY",
                     "COPILOT_GITHUB_TOKEN", "GEMINI_API_KEY",          "OPENAI_API_KEY"};
  for (const std::string& name : settings) world.environment[name] = "4321";
  for (const std::string& name : keys) world.environment[name] = "withheld";
  world.environment["ANTHROPIC_CUSTOM_HEADERS"] = "Authorization: Bearer withheld-8fK2m9Qx";
  world.environment["OTEL_EXPORTER_OTLP_HEADERS"] = "x-honeycomb-team=withheld";
  world.environment["OPENCODE_CONFIG_CONTENT"] = R"({"options": {"apiKey": "withheld-8fK2m9Qx"}})";
  const ProcessOutput output = world.Confined("env", {"--enable=all-agents"});
  for (const std::string& name : settings) EXPECT_THAT(output.out, HasSubstr(name + "=4321\n"));
  for (const std::string& name : keys) EXPECT_THAT(output.err, HasSubstr(name));
  EXPECT_THAT(output.out, Not(HasSubstr("withheld")));
}

TEST_P(AgentSetup, InstructionsAboveTheProjectAreReadableAndNothingBesideThem) {
  world.Setup(R"(mkdir -p ~/work/{.claude/rules,team/app}; cd ~/work
      for file in {CLAUDE,AGENTS,GEMINI,notes}.md .claude/rules/a.md; do echo $file >$file; done)");
  const auto run = [&](const char* agent, const std::string& script) {
    return world.Host(Cat("cd ~/work/team/app; safehouse run --enable=", agent,
                          " -- sh -c 'cd ../..; ", script, "'"));
  };
  EXPECT_EQ(run("claude-code", "cat CLAUDE.md .claude/rules/a.md").out,
            "CLAUDE.md\n.claude/rules/a.md\n");
  EXPECT_EQ(run("codex", "cat AGENTS.md").out, "AGENTS.md\n");
  EXPECT_EQ(run("gemini", "cat GEMINI.md").out, "GEMINI.md\n");
  EXPECT_TRUE(Refused(run("all-agents", "cat notes.md"), {EACCES, ENOENT}));
  EXPECT_TRUE(Refused(run("all-agents", "echo >CLAUDE.md"), {EACCES, EROFS}));
}

TEST_P(AgentSetup, AnEditorsLockSurvives) {
  world.Write("~/.claude/ide/1234.lock", "{}");
  world.Write("~/.claude/other.lock", "{}");
  const Strings claude{"--enable=claude-code"};
  EXPECT_TRUE(Succeeded(world.Confined("rm ~/.claude/other.lock", claude)));
  EXPECT_TRUE(Refused(world.Confined("rm -f ~/.claude/ide/1234.lock", claude), {EACCES, EROFS}));
  EXPECT_TRUE(world.Exists("~/.claude/ide/1234.lock"));
}

TEST_P(AgentSetup, CodexIsGivenAProviderForTheSecretUnlessTheUserChoseOne) {
  world.Write("codex", "#!/bin/sh\necho $@ $CODEX_API_KEY", 0755);
  ASSERT_TRUE(Succeeded(world.Safehouse({"secret", "set", "openai", "--store=file"}, "sk-real")));
  const auto run = [&](const char* word) {
    return world.Safehouse({"run", "--secret=openai", "--", "./codex", word}).out;
  };
  const auto has_provider = HasSubstr(R"(env_key="OPENAI_API_KEY")");
  const auto has_only_the_key = testing::AllOf(Not(has_provider), HasSubstr("placeholder"));
  EXPECT_THAT(run("go"), has_provider);
  EXPECT_THAT(run("--profile=work"), has_only_the_key);
  world.Write("~/.codex/config.toml", "model_provider = \"openai\"\r\n[model_providers.corp]\r\n");
  EXPECT_THAT(run("go"), has_provider);
  world.Write("~/.codex/config.toml", "model_provider = \"corp\"\r\n");
  EXPECT_THAT(run("go"), has_only_the_key);
}

}  // namespace
}  // namespace safehouse::test
