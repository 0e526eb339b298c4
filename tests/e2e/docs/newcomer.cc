#include "tests/e2e/docs/newcomer.h"

#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

using PhraseTable = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// The second column of the first row whose first is in `command`.
std::string LookUpPhrase(std::string_view command, PhraseTable table) {
  for (const auto& [phrase, answer] : table) {
    if (command.find(phrase) != std::string_view::npos) return std::string(answer);
  }
  return {};
}

// It edits the project, and is refused a file outside.
constexpr std::string_view kFakeAgent = R"(#!/bin/sh
echo edited >> notes.txt
for _ in 1 2 3; do true < ~/src/shared/config.json; done 2>/dev/null
exit 0
)";

// Repeats are counted by the time that its warden has ended.
constexpr std::string_view kFinishedSession = R"sh(safehouse run -- claude
  while [ -n "$(safehouse sessions --running --json)" ]; do sleep 0.02; done)sh";

constexpr std::string_view kRunningSession = R"(rm -f up
  safehouse run --net allowlist -- sh -c 'touch up; exec sleep 600' >/dev/null 2>&1 &
  trap "kill $!" EXIT
  until [ -e up ]; do kill -0 $!; sleep 0.02; done)";

// A session's `cp` waits for an answer. It tries again in case nobody was following yet.
constexpr std::string_view kWaitingCall = R"sh(
  while [ -n "$(safehouse sessions --running --json)" ]; do sleep 0.02; done
  trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
  safehouse requests --follow >/dev/null 2>&1 &
  safehouse run -- sh -c 'until cp ../lib/lib.h .; do sleep 0.02; done' >/dev/null 2>&1 &
  until [ -n "$(safehouse requests --json)" ]; do kill -0 $!; sleep 0.02; done
  request=$(safehouse requests --json | jq -r .id))sh";

}  // namespace

void FurnishForNewcomer(World& world) {
  for (const char* agent : {"claude", "codex", "gemini"}) {
    world.Write(Cat(world.prefix, "/bin/", agent), kFakeAgent, 0755);
  }
  for (const char* tool : {"gh", "op", "npm", "pip3", "apt-get"}) {
    world.Write(Cat(world.prefix, "/bin/", tool), "#!/bin/sh\necho stand-in-answer\n", 0755);
  }
  for (const char* file : {"~/.ssh/id_ed25519", "~/.aws/credentials", "~/src/lib/lib.h",
                           "~/src/shared/config.json", "~/src/my-project/notes.txt"}) {
    world.Write(file, "content\n", 0600);
  }
  const std::string filter = "packaging/container/seccomp.jq";
  world.Write("~/" + filter, Must(ReadFile(SourcePath(filter))));
  world.Write("~/.cursor/mcp.json", R"({"mcpServers": {"github": {"command": "cat"}}})");
  world.project = world.Path("~/src/my-project");
  world.Write("Makefile", "test:\n\t@cat ~/src/lib/lib.h || true\n");
  world.Setup("git init -q && git add -A && git commit -qm First && mkdir ~/shared");
  world.environment["NO_COLOR"] = "1";
  world.environment["PAGER"] = "cat";
}

std::string StepsBefore(std::string_view command) {
  return LookUpPhrase(
      command, {{"allow read ~/src/shared --session", kRunningSession},
                {"allow connect docs.rs --session", kRunningSession},
                {"requests list", kWaitingCall},
                {"requests answer 554d2a", kWaitingCall},
                {"safehouse denials", kFinishedSession},
                {"cat .env", R"(printf '# Rotate\nPORT=3000\nSTRIPE_KEY=sk_live_example\n' >.env)"},
                {"cat config/master.key", "mkdir config; printf %032d 7 >config/master.key"},
                {"seccomp.jq", "cp -r ~/packaging .; echo {} >default.json"},
                {"team join", "cp ~/.ssh/acme.pub ."},
                {"team rotate", "sed -i 's/^version = 1/version = 2/' acme/team.toml"}});
}

std::string AsTyped(std::string command) {
  const PhraseTable placeholders{
      {" /shared/", " ~/shared/"},
      {"answer 554d2a", "answer $request"},
      {"requests list", "requests list | sed s/$request/554d2a/"},
      {"NUMBER:HASH", "$(safehouse audit verify | grep -oE '[0-9]+:[0-9a-f]{64}')"}};
  for (const auto& [placeholder, value] : placeholders) {
    const size_t at = command.find(placeholder);
    if (at != std::string::npos) command.replace(at, placeholder.size(), value);
  }
  const std::string answer = LookUpPhrase(command, {{"policy approve", "y"},
                                                    {"changes apply", "y"},
                                                    {"safehouse undo", "y"},
                                                    {"changes discard", "y"}});
  return answer.empty()
             ? command
             : Cat("echo ", answer, " | script -qec ", ShellQuote(command), " /dev/null");
}

std::string WhyNotRun(std::string_view command) {
  const std::string reason = LookUpPhrase(command, {{"/Applications/", "needs a Mac"},
                                                    {"sandbox-exec", "needs a Mac"},
                                                    {"daemon install --print", ""},
                                                    {"daemon install", "needs a service manager"},
                                                    {"daemon uninstall", "needs a service manager"},
                                                    {"sudo ", "changes the machine"},
                                                    {"git@example.com:", "needs a git server"},
                                                    {"safehouse dashboard", "needs a terminal"},
                                                    {"./dev ", "builds or tests the project"}});
  const std::string_view program = command.substr(0, command.find(' '));
  const bool is_harmless = Contains(Split("safehouse eval cp op minisign jq", ' '), program) ||
                           command.starts_with("SAFEHOUSE_WITHOUT=");
  return !reason.empty() || is_harmless ? reason : "is not a command of Safehouse's";
}

}  // namespace safehouse::test
