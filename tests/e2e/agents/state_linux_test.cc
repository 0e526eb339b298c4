// What a session can do to the files that an agent also uses outside it.
#include <map>

#include "lib/base/paths.h"
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

const Strings kPrograms{"~/.amp/bin/amp",
                        "~/.cache/copilot/pkg/linux-x64/1.0.0/app.js",
                        "~/.claude/local/claude",
                        "~/.codex/packages/standalone/current/codex",
                        "~/.codex/skills/.system/a/run.py",
                        "~/.config/opencode/node_modules/a/index.js",
                        "~/.copilot/pkg/universal/1.0.0/index.js",
                        "~/.cursor/extensions/a/main.js",
                        "~/.factory/bin/rg",
                        "~/.gemini/tmp/bin/rg",
                        "~/.opencode/bin/opencode",
                        "~/.pi/agent/bin/fd"};

const Strings kJobs{"~/.claude/daemon/dispatch/a.json",
                    "~/.claude/daemon.json",
                    "~/.claude/jobs/a/state.json",
                    "~/.cline/cron/a.md",
                    "~/.codex/app-server-daemon/settings.json",
                    "~/.codex/automations/a/automation.toml",
                    "~/.factory/automations/a/HEARTBEAT.md",
                    "~/.local/share/goose/schedule.json"};

const Strings kServerKeys{"~/.claude/daemon/control.key", "~/.claude/remote/run/token",
                          "~/.local/state/kilo/daemon.json",
                          "~/.local/state/opencode/service.json"};

const Strings kInPrivateFolders{"~/.claude/rm-guard/a/rm",
                                "~/.claude/session-env/a/hook.sh",
                                "~/.claude/sessions/1.key",
                                "~/.claude/shell-snapshots/snapshot-bash-1.sh",
                                "~/.claude/teams/a/inboxes/lead.json",
                                "~/.cline/data/locks/hub/production.json",
                                "~/.codex/shell_snapshots/a.sh",
                                "~/.codex/tmp/arg0/a/apply_patch"};

const Strings kRunLater{"~/.aider.conf.yml",
                        "~/.augment/skills/a/SKILL.md",
                        "~/.cache/opencode/packages/a/index.js",
                        "~/.claude/any-name",
                        "~/.claude/commands/a.md",
                        "~/.claude/plugins/cache/a/b/1/hooks/hooks.json",
                        "~/.claude/plugins/installed_plugins.json",
                        "~/.claude/skills/a/SKILL.md",
                        "~/.claude/statusline.sh",
                        "~/.cline/plugins/a.js",
                        "~/.codex/notify.py",
                        "~/.codex/plugins/cache/a/.mcp.json",
                        "~/.codex/skills/a/SKILL.md",
                        "~/.codex/work.config.toml",
                        "~/.config/amp/plugins/a.ts",
                        "~/.config/goose/recipes/a.yaml",
                        "~/.config/kilo/skills/a/SKILL.md",
                        "~/.config/opencode/package.json",
                        "~/.copilot/installed-plugins/a/hooks.json",
                        "~/.copilot/statusline.sh",
                        "~/.cursor/skills/a/SKILL.md",
                        "~/.factory/statusline.sh",
                        "~/.gemini/commands/a.toml",
                        "~/.pi/agent/skills/a/SKILL.md",
                        "~/project/.claude/skills/a/SKILL.md"};

const Strings kData{"~/.claude/history.jsonl",
                    "~/.claude/projects/a/memory/MEMORY.md",
                    "~/.claude/plugins/cache/a/b/1/.in_use/7",
                    "~/.codex/state_5.sqlite-wal",
                    "~/.copilot/session-state/a/plan.md",
                    "~/.gemini/tmp/a/shell_history"};

const Strings kLogins{"~/.claude-work/.credentials.json",
                      "~/.claude/.credentials.json.bak",
                      "~/.claude/backups/.claude.json.backup.1",
                      "~/.claude/settings.json",
                      "~/.codex/auth.json~",
                      "~/.codex/secrets/local.age",
                      "~/.config/anthropic/credentials/default.json",
                      "~/.config/gh/hosts.yml.bak",
                      "~/.config/pnpm/config.yaml",
                      "~/.copilot/mcp-secrets/a.json",
                      "~/.gemini/a2a-oauth-tokens.json",
                      "~/.local/share/opencode/opencode.db-wal",
                      "~/.npmrc.bak"};

constexpr std::string_view kOriginal = "authToken=original\n";

class AgentState : public EverySettingTest {
 protected:
  void Plant(const Strings& paths) const {
    for (const std::string& path : paths) world.Write(path, kOriginal);
  }

  // Runs `command`, in which $file stands for each path in turn, and stops at the first failure.
  [[nodiscard]] ProcessOutput ForEach(const Strings& paths, const std::string& command,
                                      const std::string& modules = "all-agents") const {
    return world.Confined(Cat("export file; for file in ", Join(paths, " "), "; do ", command,
                              " || { echo failed at $file; exit 1; }; done"),
                          {"--enable", modules});
  }

  void ExpectUnchanged(const Strings& paths) const {
    for (const std::string& path : paths) EXPECT_EQ(world.Read(path), kOriginal) << path;
  }

  // A read-only mount and a refusal by name give different errors.
  const std::string is_unwritable = Cat("{ ", IsRefused("tee $file </dev/null", EACCES), " || ",
                                        IsRefused("tee $file </dev/null", EROFS), "; }");
  const std::string is_unreadable = IsRefused("cat $file", EACCES);
  const std::string write = "mkdir -p $(dirname $file) && echo changed >$file";
};
IN_EVERY_SETTING(AgentState);

TEST_P(AgentState, InstalledProgramsAreReadOnly) {
  Plant(kPrograms);
  EXPECT_TRUE(Succeeded(ForEach(kPrograms, "grep -q original $file && " + is_unwritable)));
  EXPECT_TRUE(
      Refused(world.Confined("mv ~/.codex/packages{,.old}", {"--enable=codex"}), {EACCES, EBUSY}));
  ExpectUnchanged(kPrograms);
  EXPECT_TRUE(Succeeded(ForEach(kPrograms, write, "all-agents,toolchain-writes,cursor-app")));
}

TEST_P(AgentState, ServersOutsideGetNoJobsAndKeepTheirKeys) {
  Plant(kJobs);
  Plant(kServerKeys);
  EXPECT_TRUE(Succeeded(ForEach(kJobs, is_unwritable)));
  ExpectUnchanged(kJobs);
  for (const char* modules : {"all-agents", "wide-read"}) {
    EXPECT_TRUE(Succeeded(ForEach(kServerKeys, is_unreadable, modules))) << modules;
  }
  EXPECT_TRUE(Succeeded(ForEach(kData, write)));
}

TEST_P(AgentState, AFirstSessionCannotMakeProgramsOrJobs) {
  const Strings names{"~/.claude/local/claude", "~/.claude/daemon/job", "~/.claude/daemon.json",
                      "~/.codex/packages/codex", "~/.cache/copilot/pkg/app.js"};
  EXPECT_TRUE(Succeeded(ForEach(names, is_unwritable)));
  for (const std::string& name : names) EXPECT_FALSE(world.Exists(name)) << name;
  EXPECT_TRUE(Succeeded(ForEach(kData, write)));
}

TEST_P(AgentState, AJobThatGetsPastTheEarlyRefusalIsReported) {
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  EXPECT_TRUE(
      Succeeded(world.Confined("echo job > ~/.claude/daemon.json", {"--enable=claude-code"})));
  EXPECT_TRUE(
      Eventually([&] { return !FindDenial(world, "write", "~/.claude/daemon.json").is_null(); }));
}

TEST_P(AgentState, AProgramThatMayBeWrittenIsReported) {
  world.Write("~/.amp/bin/amp", "old");
  EXPECT_TRUE(
      Succeeded(world.Confined("echo new > ~/.amp/bin/amp", {"--enable=amp,toolchain-writes"})));
  EXPECT_TRUE(Eventually([&] { return !FindDenial(world, "write", "~/.amp/bin/amp").is_null(); }));
}

TEST_P(AgentState, WhatAnAgentOutsideIsRunningIsPrivateToTheSession) {
  Plant(kInPrivateFolders);
  EXPECT_TRUE(Succeeded(ForEach(kInPrivateFolders, Cat(IsRefused("cat $file", ENOENT), " && ",
                                                       write, " && grep -q changed $file"))));
  ExpectUnchanged(kInPrivateFolders);
}

TEST_P(AgentState, AFolderThatCannotBeMadePrivateDoesNotStopTheLaunch) {
  world.Write("~/.claude/note", "n");
  world.Write("read-only.toml", "files.readonly = ['~/.claude']");
  const ProcessOutput output = world.Confined(
      "cat ~/.claude/note", {"--enable=claude-code", "--policy", "./read-only.toml"});
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(output.out, "n");
}

TEST_P(AgentState, WhatRunsLaterIsReportedAndDataIsNot) {
  Plant(kRunLater);
  ASSERT_TRUE(Succeeded(ForEach({Join(kRunLater, " "), Join(kData, " ")}, write)));
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
  std::map<std::string, std::string> reverts;
  for (const Json& denial : LastDenials(world)) {
    if (denial["refused"] == true) continue;
    reverts[AbbreviateHome(denial["target"].get<std::string>(), world.home)] = denial["fix"];
  }
  Strings reported;
  for (const auto& [path, revert] : reverts) {
    reported.push_back(path);
    world.Setup(revert);
  }
  EXPECT_THAT(reported, testing::UnorderedElementsAreArray(kRunLater));
  ExpectUnchanged(kRunLater);
}

// SQLite in WAL mode needs this, and a folder that the warden serves by name lacks it.
TEST_P(AgentState, MemoryMapsAreSharedWithTheHost) {
  world.Write("~/.codex/state.sqlite-shm", "old");
  world.Write("map.py", R"(import mmap, sys
file = open(sys.argv[1], "r+b")
memory = mmap.mmap(file.fileno(), 0)
print(memory[:].decode(), flush=True)
sys.stdin.readline()
print(memory[:].decode()))");
  const ProcessOutput output =
      world.Host(Interleaved("python3 map.py ~/.codex/state.sqlite-shm",
                             "printf new 1<>~/.codex/state.sqlite-shm", "--enable=codex"));
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(output.out, "new\n");
}

TEST_P(AgentState, WithLandlockAloneAnAgentStillMakesFilesBesideTheClosedOnes) {
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces";
  EXPECT_TRUE(Succeeded(ForEach(kData, write)));
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
  Plant(kPrograms);
  Plant(kServerKeys);
  EXPECT_TRUE(Succeeded(ForEach(kPrograms, is_unwritable)));
  EXPECT_TRUE(Succeeded(ForEach(kServerKeys, is_unreadable)));
}

TEST_P(AgentState, WideReadOpensNoLoginAndNoBackupOfOne) {
  Plant(kLogins);
  Plant(kData);
  EXPECT_TRUE(Succeeded(ForEach(kLogins, is_unreadable, "wide-read")));
  EXPECT_TRUE(Succeeded(ForEach(kData, "grep -q original $file", "wide-read")));
  const Strings viewed{"~/.config/pnpm/auth.ini"};
  Plant(viewed);
  EXPECT_EQ(ForEach(viewed, "cat $file", "wide-read").out, "authToken=\n");
}

}  // namespace
}  // namespace safehouse::test
