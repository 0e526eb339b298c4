#include "sandbox/guard/git_guard.h"
#include "sandbox/warden/fuse/git_command.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

std::string GitQuoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\' || byte == '\n') quoted += '\\';
    quoted += byte == '\n' ? 'n' : byte;
  }
  return quoted + '"';
}

FUZZ_CHECK(GitConfig) {
  const auto config = ParseGitConfig(bytes);
  if (!config) return;
  std::string text;
  for (const GitSetting& setting : *config) {
    text += Cat("[", setting.section, setting.subsection.empty() ? "" : " ",
                setting.subsection.empty() ? "" : GitQuoted(setting.subsection), "]\n",
                setting.name, "=", GitQuoted(setting.value), "\n");
  }
  REQUIRE(ParseGitConfig(text).value() == *config);

  v1::Policy policy;
  policy.set_workdir("/p");
  const auto unsafe = [&](const GitConfig& before, const GitConfig& after) {
    return UnsafeGitSettings(policy, "/p/.git/modules/m/config", before, after).size();
  };
  REQUIRE(unsafe({}, *config) <= config->size() && unsafe(*config, *config) == 0);
  // Whatever comes before it, a setting that runs a program is seen.
  REQUIRE(unsafe(*config, ParseGitConfig(Cat(bytes, "\n\n[core]\npager=x\n")).value()) > 0);
}

FUZZ_CHECK(RebasePlan) {
  (void)RebasePlanRunsCommands(bytes);
  REQUIRE(RebasePlanRunsCommands(Cat(bytes, "\n exec\tmake")));
}

FUZZ_CHECK(GitCommandLine) {
  (void)GitPassesOverUnseenFiles(bytes);
  // No option before it hides a path from the check. One may take the first for its value.
  const std::string named = Join(Strings{"git", "commit", std::string(bytes), "a", "a"}, {"\0", 1});
  REQUIRE(!GitPassesOverUnseenFiles(named));
}

}  // namespace
}  // namespace safehouse
