#include "sandbox/guard/git_guard.h"

#include <array>
#include <map>

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/features.h"
#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

// Names whose every value is harmless, by section. A trailing dot stands for any subsection.
constexpr std::array<std::pair<std::string_view, std::string_view>, 29> kHarmlessNames{{
    {"advice", "*"},
    {"branch", "autosetup*,sort"},
    {"branch.", "merge,rebase,description,*-merge-base,github-pr-*"},
    {"checkout", "defaultremote,guess,workers"},
    {"color", "*"},
    {"color.", "*"},
    {"commit", "gpgsign,verbose,cleanup"},
    {"core",
     "repositoryformatversion,filemode,bare,logallrefupdates,ignorecase,precomposeunicode,symlinks,"
     "autocrlf,eol,safecrlf,sparsecheckout*,quotepath,untrackedcache,longpaths,whitespace,abbrev,"
     "commentchar,commitgraph,compression,preloadindex"},
    {"diff",
     "renames,algorithm,colormoved,mnemonicprefix,noprefix,context,ignoresubmodules,submodule"},
    {"extensions", "worktreeconfig,objectformat,relativeworktrees"},
    {"fetch", "prune,prunetags,parallel,writecommitgraph"},
    {"gc", "auto,autodetach,autopacklimit"},
    {"http", "postbuffer,version,lowspeedlimit,lowspeedtime"},
    {"index", "sparse,version"},
    {"init", "defaultbranch"},
    {"lfs", "repositoryformatversion"},
    {"lfs.", "access,locksverify"},
    {"log", "date,decorate,follow"},
    {"maintenance", "auto"},
    {"merge", "ff,conflictstyle,renames"},
    {"pull", "rebase,ff"},
    {"push", "default,autosetupremote,followtags"},
    {"rebase", "autostash,autosquash,updaterefs"},
    {"remote.", "fetch,push,tagopt,prune,mirror,promisor,partialclonefilter,gh-resolved"},
    {"rerere", "enabled,autoupdate"},
    {"status", "short,branch,showuntrackedfiles,submodulesummary"},
    {"submodule", "active,recurse"},
    {"submodule.", "active,branch,ignore,shallow"},
    {"user", "name,email,useconfigonly,signingkey"},
}};

bool HasHarmlessName(const GitSetting& setting) {
  const std::string section = setting.section + (setting.subsection.empty() ? "" : ".");
  for (const auto& [known, names] : kHarmlessNames) {
    if (known != section) continue;
    for (const std::string_view name : Split(names, ',')) {
      if (MatchesName(name, setting.name)) return true;
    }
  }
  return false;
}

// "helper::address" and unknown schemes run git-remote-<helper>; a leading dash becomes an option.
bool IsPlainRemote(std::string_view url) {
  if (url.starts_with('-') || HasControlCharacter(url)) return false;
  const size_t colon = url.find(':');
  if (colon == std::string_view::npos) return true;
  if (url.substr(colon).starts_with("::")) return false;
  if (!url.substr(colon).starts_with("://")) return true;
  return Contains(Split("https,http,ssh,git,file", ','), url.substr(0, colon));
}

bool IsHarmless(const v1::Policy& policy, std::string_view file, const GitSetting& setting) {
  if (HasHarmlessName(setting)) return true;
  const std::string kind = Cat(setting.section, ".", setting.name);
  if (Contains(Split("remote.url,remote.pushurl,remote.pushdefault,submodule.url,branch.remote,"
                     "branch.pushremote",
                     ','),
               kind)) {
    return IsPlainRemote(setting.value);
  }
  if (kind == "submodule.update") return !setting.value.starts_with('!');
  if (kind == "core.fsmonitor" || kind == "tag.gpgsign") {
    return setting.value == "true" || setting.value == "false";
  }
  // A submodule's checkout. Elsewhere, the user's next `git checkout` would write there.
  return setting.Key() == "core.worktree" && file.find("/modules/") != std::string_view::npos &&
         IsWithin(NormalizePath(setting.value, ParentOf(file)), policy.workdir());
}

}  // namespace

bool IsInGuardedGit(const v1::Policy& policy, std::string_view path) {
  const bool inside = std::any_of(policy.git_directories().begin(), policy.git_directories().end(),
                                  [&](const std::string& directory) {
                                    return IsStrictlyWithin(path, directory);
                                  }) ||
                      (IsStrictlyWithin(path, policy.workdir()) &&
                       path.find("/.git/", policy.workdir().size()) != std::string_view::npos);
  return inside && !HasFeature(policy, Feature::kGitHooks);
}

GitFile ClassifyGitFile(const v1::Policy& policy, std::string_view path) {
  const std::string_view name = BaseName(path);
  const bool is_config = name == "config" || name == "config.worktree";
  if ((!is_config && name != "commondir") || !IsInGuardedGit(policy, path)) return GitFile::kOther;
  // A branch may be called "config".
  const std::string_view inside = path.substr(std::min(path.rfind(".git/"), path.size()));
  for (const std::string_view refs : {"/refs/heads/", "/refs/tags/", "/refs/remotes/"}) {
    if (inside.find(refs) != std::string_view::npos) return GitFile::kOther;
  }
  return is_config ? GitFile::kConfig : GitFile::kCommonDirectory;
}

bool IsOrdinaryCommonDirectory(std::string_view path, std::string_view content) {
  return content == "../..\n" && BaseName(ParentOf(ParentOf(path))) == "worktrees";
}

GitConfig UnsafeGitSettings(const v1::Policy& policy, std::string_view file,
                            const GitConfig& before, const GitConfig& after) {
  // Whole lists are compared, since the last value wins: dropping or reordering one changes it.
  const auto values_by_key = [](const GitConfig& config) {
    std::map<std::string, Strings> values;
    for (const GitSetting& setting : config) values[setting.Key()].push_back(setting.value);
    return values;
  };
  auto old_values = values_by_key(before);
  auto new_values = values_by_key(after);
  std::erase_if(new_values,
                [&](const auto& entry) { return entry.second == old_values[entry.first]; });
  GitConfig unsafe;
  for (const GitSetting& setting : after) {
    if (new_values.contains(setting.Key()) && !IsHarmless(policy, file, setting)) {
      unsafe.push_back(setting);
    }
  }
  return unsafe;
}

bool RebasePlanRunsCommands(std::string_view todo) {
  const std::vector<std::string_view> lines = SplitLines(todo);
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    const std::string_view word = Trim(line).substr(0, Trim(line).find_first_of(" \t"));
    return word == "x" || word == "exec";
  });
}

}  // namespace safehouse
