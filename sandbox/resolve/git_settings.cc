#include "sandbox/resolve/git_settings.h"

#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

// In all, so that files which include each other come to an end.
constexpr int kMaxGitIncludes = 64;

bool IncludeApplies(const GitSetting& setting, const v1::Policy& policy) {
  if (setting.name != "path") return false;
  if (setting.section == "include") return true;
  if (setting.section != "includeif" || !setting.subsection.starts_with("gitdir")) return false;
  const std::string pattern =
      ExpandHome(setting.subsection.substr(setting.subsection.find(':') + 1), policy.home());
  return MatchesPathOrAncestor(
      pattern.starts_with('/') ? pattern.substr(1) : "**/" + pattern,
      (policy.git_directories().empty() ? JoinPath(policy.workdir(), ".git")
                                        : policy.git_directories(0))
          .substr(1));
}

void AppendGitSettings(const std::string& file, const v1::Policy& policy,
                       const SettingsReader& read, int& includes, GitConfig& settings) {
  for (const GitSetting& setting : ParseGitConfig(read(file)).value_or(GitConfig())) {
    settings.push_back(setting);
    if (!IncludeApplies(setting, policy) || ++includes > kMaxGitIncludes) continue;
    AppendGitSettings(NormalizePath(ExpandHome(setting.value, policy.home()), ParentOf(file)),
                      policy, read, includes, settings);
  }
}

}  // namespace

std::string RewrittenUrl(const std::string& url, const GitConfig& settings, std::string_view key) {
  const GitSetting* best = nullptr;
  for (const GitSetting& setting : settings) {
    if (setting.section != "url" || setting.name != key || !url.starts_with(setting.value))
      continue;
    if (best == nullptr || setting.value.size() > best->value.size()) best = &setting;
  }
  return best == nullptr ? url : best->subsection + url.substr(best->value.size());
}

Strings UserGitConfigFiles(const Locations& locations) {
  Strings files;
  if (GetVariable("GIT_CONFIG_NOSYSTEM").empty()) files.emplace_back("/etc/gitconfig");
  if (const std::string global = GetVariable("GIT_CONFIG_GLOBAL"); global.starts_with('/')) {
    files.push_back(NormalizePath(global));
  } else {
    files.push_back(JoinPath(ParentOf(locations.config_directory), "git/config"));
    files.push_back(JoinPath(locations.home, ".gitconfig"));
  }
  return files;
}

GitConfig ReadGitSettings(const Strings& files, const v1::Policy& policy,
                          const SettingsReader& read) {
  GitConfig settings;
  int includes = 0;
  for (const std::string& file : files) AppendGitSettings(file, policy, read, includes, settings);
  return settings;
}

}  // namespace safehouse
