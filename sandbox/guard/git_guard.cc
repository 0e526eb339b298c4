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
constexpr auto kHarmlessNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"advice", "*"},
    {"author", "name,email"},
    {"blame", "ignorerevsfile,markignoredlines,markunblamablelines,date,showemail"},
    {"branch", "autosetup*,sort"},
    {"branch.", "merge,rebase,description,*-merge-base,github-pr-*"},
    {"checkout", "defaultremote,guess,workers"},
    {"color", "*"},
    {"color.", "*"},
    {"column", "*"},
    {"commit", "gpgsign,verbose,cleanup,status"},
    {"committer", "name,email"},
    {"core",
     "repositoryformatversion,filemode,bare,logallrefupdates,ignorecase,precomposeunicode,symlinks,"
     "autocrlf,eol,safecrlf,sparsecheckout*,quotepath,untrackedcache,longpaths,whitespace,abbrev,"
     "commentchar,commitgraph,compression,preloadindex,splitindex,multipackindex,trustctime,"
     "checkstat,bigfilethreshold"},
    {"diff",
     "renames,renamelimit,algorithm,colormoved*,indentheuristic,mnemonicprefix,noprefix,context,"
     "ignoresubmodules,submodule,relative"},
    {"extensions", "worktreeconfig,objectformat,compatobjectformat,relativeworktrees"},
    {"feature", "manyfiles"},
    {"fetch", "all,prune,prunetags,parallel,writecommitgraph,recursesubmodules"},
    {"format", "signoff"},
    {"gc", "auto,autodetach,autopacklimit,writecommitgraph"},
    {"gpg", "format"},
    {"grep", "linenumber,column,patterntype"},
    {"http", "postbuffer,version,lowspeedlimit,lowspeedtime"},
    {"index", "sparse,version,skiphash,threads"},
    {"init", "defaultbranch"},
    {"lfs", "repositoryformatversion,fetchinclude,fetchexclude,locksverify,concurrenttransfers"},
    {"lfs.", "access,locksverify"},
    {"log", "date,decorate,follow,excludedecoration,abbrevcommit"},
    {"maintenance", "auto,autodetach,strategy"},
    {"merge", "ff,conflictstyle,renames,renamelimit,autostash,log"},
    {"pack", "threads,window,windowmemory,depth,packsizelimit"},
    {"pull", "rebase,ff,autostash"},
    {"push", "default,autosetupremote,followtags,recursesubmodules,useforceifincludes"},
    {"rebase",
     "autostash,autosquash,updaterefs,abbreviatecommands,missingcommitscheck,rebasemerges,"
     "forkpoint"},
    {"receive", "denynonfastforwards,denydeletes"},
    {"remote.",
     "fetch,push,tagopt,prune,prunetags,mirror,promisor,partialclonefilter,followremotehead,"
     "skipfetchall,skipdefaultupdate,gh-resolved"},
    {"rerere", "enabled,autoupdate"},
    {"stash", "show*"},
    {"status", "short,branch,showuntrackedfiles,submodulesummary,showstash"},
    {"submodule", "active,recurse,fetchjobs"},
    {"submodule.", "active,branch,ignore,shallow,fetchrecursesubmodules"},
    {"tag", "sort"},
    {"user", "name,email,useconfigonly,signingkey"},
    {"worktree", "guessremote,userelativepaths"},
});

// Keys that are harmless with these values only. The filters are those of `git lfs install`.
constexpr auto kHarmlessValues = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"core.fsmonitor", "true,false"},
    {"core.sharedrepository", "0,1,false,true,umask,group"},
    {"extensions.refstorage", "files,reftable"},
    {"filter.lfs.clean", "git-lfs clean -- %f"},
    {"filter.lfs.process", "git-lfs filter-process,git-lfs filter-process --skip"},
    {"filter.lfs.required", "true"},
    {"filter.lfs.smudge", "git-lfs smudge -- %f,git-lfs smudge --skip -- %f"},
    {"tag.gpgsign", "true,false"},
});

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

// The folders above the project, and above its git directory, may have any name.
bool IsInModules(const v1::Policy& policy, std::string_view file) {
  size_t start = file.rfind("/.git/");
  for (const std::string& directory : policy.git_directories()) {
    if (IsWithin(file, directory)) start = directory.size();
  }
  return file.find("/modules/", start) != std::string_view::npos;
}

bool IsHarmless(const v1::Policy& policy, std::string_view file, const GitSetting& setting) {
  if (HasHarmlessName(setting)) return true;
  const std::string kind = Cat(setting.section, ".", setting.name);
  if (Contains(Split("remote.url,remote.pushurl,remote.pushdefault,submodule.url,branch.remote,"
                     "branch.pushremote,lfs.url,lfs.pushurl,remote.lfsurl",
                     ','),
               kind)) {
    return IsPlainRemote(setting.value);
  }
  if (kind == "submodule.update") return !setting.value.starts_with('!');
  for (const auto& [key, values] : kHarmlessValues) {
    if (key == setting.Key()) return Contains(Split(values, ','), setting.value);
  }
  // A submodule's checkout. Elsewhere, the user's next `git checkout` would write there.
  return setting.Key() == "core.worktree" && IsInModules(policy, file) &&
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

bool IsGitLinkProbe(std::string_view path, std::string_view target) {
  const std::string_view name = BaseName(path);
  if (target == "target") return name == "tmplink";                  // JGit
  if (target == "dangling") return name.starts_with("__file_link");  // gitoxide
  return target == "testing" &&
         ((name.size() == 7 && name.starts_with('t')) || name.starts_with("_git2_"));
}

bool StartsRefMigration(const v1::Policy& policy, std::string_view path) {
  return BaseName(path).starts_with("ref_migration.") && IsInGuardedGit(policy, path);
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
