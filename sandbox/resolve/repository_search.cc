#include "sandbox/resolve/repository_search.h"

#include <map>
#include <set>

#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/secret_content.h"
#include "sandbox/guard/git_config.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/search_progress.h"

namespace safehouse {
namespace {

using RootSet = std::set<std::string>;

bool HasDotGit(std::string_view directory) { return FileType(JoinPath(directory, ".git")) != 0; }

// Every one, and not only the nearest, which a session could have made. A repository that holds
// all of HOME is no project.
void FindRootsAbove(std::string_view path, std::string_view home, RootSet& roots) {
  for (; !path.empty() && !IsWithin(home, path); path = ParentOf(path)) {
    if (HasDotGit(path)) roots.emplace(path);
  }
}

void ReportRepository(const std::string& root, v1::CompileRequest& request) {
  v1::EnclosingRepository& repository = *request.add_enclosing_repositories();
  repository.set_root(root);
  for (const std::string& url : RemoteUrls(FindGitLayout(root))) {
    repository.add_remote_urls(WithoutCredentials(url));
  }
}

// The grants that can lead to someone's checkouts, with links resolved.
std::vector<v1::FileRule> GrantsToSearch(const v1::Policy& policy) {
  std::vector<v1::FileRule> grants;
  for (const v1::FileRule& rule : policy.files()) {
    if (!Allows(rule, v1::ACCESS_READ)) continue;
    // The base layer never opens HOME, though that may lie under /tmp.
    const bool is_wide = rule.layer() != layer::kBase && rule.pattern().empty() &&
                         IsWithin(policy.home(), rule.path());
    const bool is_catalogue = rule.layer() != layer::kWorkdir && IsBuiltIn(rule.origin());
    if ((is_catalogue && !is_wide) || FileType(rule.path()) == 0) continue;
    v1::FileRule& grant = grants.emplace_back(rule);
    grant.set_path(ResolvePath(rule.path()).path);
    if (is_wide && rule.path() == "/") grant.set_path(policy.home());
  }
  return grants;
}

bool GrantReaches(const v1::FileRule& grant, std::string_view directory) {
  return Matches(grant, directory) ||
         (IsWithin(directory, grant.path()) && MayStartBelow(grant, directory));
}

// Walks what one grant opens. A checkout can be huge, and is looked into only where it is usual to
// keep another: its own folders, its submodules and its worktrees.
class RootSearch {
 public:
  RootSearch(const v1::FileRule& grant, const Locations& locations, RootSet& roots)
      : grant_(grant), home_(locations.home), state_(locations.state_directory), roots_(roots) {}

  Result<> Run() {
    Search();
    if (unlisted_.empty()) return {};
    return Fail(Cat("cannot look in ", unlisted_, " for repositories that a team restricts"),
                Cat("chmod u+rx ", ShellQuote(unlisted_)));
  }

 private:
  // A session could make a `.git` to cut the search short. It cannot touch an older one's hooks.
  bool IsUsersCheckout(const std::string& root) const {
    const std::string dot_git = JoinPath(root, ".git");
    const std::string witness = FileType(dot_git) == S_IFDIR ? dot_git + "/hooks" : dot_git;
    return FileType(witness) != 0 && !SessionMayHaveWritten(state_, witness);
  }

  void Search() {
    RootSet above;
    FindRootsAbove(grant_.path(), home_, above);
    roots_.insert(above.begin(), above.end());
    std::erase_if(above, [&](const std::string& root) { return !IsUsersCheckout(root); });
    if (above.empty() || above.contains(grant_.path())) return Visit(grant_.path());
    VisitFolders(grant_.path(), /*only_roots=*/true);
    for (const std::string& root : above) VisitParts(root);
  }

  void Visit(const std::string& directory) {
    if (!GrantReaches(grant_, directory) || !visited_.insert(directory).second) return;
    const bool is_root = !IsWithin(home_, directory) && HasDotGit(directory);
    VisitFolders(directory, is_root && IsUsersCheckout(directory));
    if (!is_root) return;
    roots_.insert(directory);
    VisitParts(directory);
  }

  void VisitFolders(const std::string& directory, bool only_roots) {
    progress_.CountFolder();
    const auto entries = ListDirectory(directory);
    struct stat status {};
    const bool hides =
        entries ? access(directory.c_str(), X_OK) != 0 : entries.error().system_code == EACCES;
    if (hides && lstat(directory.c_str(), &status) == 0 && status.st_uid == getuid())
      unlisted_ = directory;
    if (!entries) return;
    for (const DirectoryEntry& entry : *entries) {
      const bool is_tools_own =
          entry.name == ".git" || entry.name == "node_modules" || entry.name == "site-packages" ||
          (directory == home_ && (entry.name.starts_with('.') || entry.name == "Library"));
      if (entry.type != S_IFDIR || is_tools_own) continue;
      const std::string folder = JoinPath(directory, entry.name);
      if (!only_roots || HasDotGit(folder)) Visit(folder);
    }
  }

  void VisitParts(const std::string& root) {
    const GitLayout git = FindGitLayout(root);
    const auto [worktrees, is_new] = worktrees_.try_emplace(git.common_directory);
    if (is_new) worktrees->second = WorktreesOf(git);
    Strings parts;
    for (const std::string& worktree : worktrees->second) {
      if (IsStrictlyWithin(worktree, root)) parts.push_back(worktree);
    }
    for (const GitSetting& setting : ReadGitConfig(JoinPath(root, ".gitmodules"))) {
      if (setting.name != "path") continue;
      parts.push_back(ResolvePath(NormalizePath(setting.value, root)).path);
    }
    for (const std::string& part : parts) {
      if (HasDotGit(part)) Visit(part);
    }
  }

  const v1::FileRule& grant_;
  std::string_view home_;
  std::string_view state_;
  std::string unlisted_;  // a folder whose mode a session could have changed
  RootSet& roots_;
  RootSet visited_;
  std::map<std::string, Strings> worktrees_;  // by git directory
  SearchProgress progress_{"repositories"};
};

}  // namespace

void ReportEnclosingRepositories(const Strings& siblings, v1::CompileRequest& request) {
  RootSet roots;
  if (!request.workdir().empty()) {
    FindRootsAbove(ParentOf(request.workdir()), request.home(), roots);
  }
  for (const v1::PathOption& option : request.paths()) {
    if (option.kind() == v1::PathOption::DENY) continue;
    FindRootsAbove(ResolvePath(option.path()).path, request.home(), roots);
  }
  roots.erase(request.workdir());
  for (const std::string& sibling : siblings) {
    roots.erase(sibling);
    v1::EnclosingRepository& repository = *request.add_enclosing_repositories();
    repository.set_root(sibling);
    *repository.mutable_remote_urls() = request.remote_urls();
  }
  for (const std::string& root : roots) ReportRepository(root, request);
}

Result<bool> ReportRepositoriesInReach(const v1::Policy& policy, LaunchOptions& options) {
  v1::CompileRequest& request = options.request;
  const std::string& state = options.locations.state_directory;
  // The daemon keeps the remotes that these had, so removing a `.git` sheds nothing.
  const Strings remembered = RecallRepositories(state);
  RootSet roots;
  for (const v1::FileRule& grant : GrantsToSearch(policy)) {
    TRY(RootSearch(grant, options.locations, roots).Run());
    for (const std::string& root : remembered) {
      const bool in_reach = GrantReaches(grant, root) || IsWithin(grant.path(), root);
      if (in_reach && FileType(root) == S_IFDIR) roots.insert(root);
    }
  }
  for (const std::string& root : roots) {
    // Only a second line of defence is lost if this fails, and a full disk stops the launch.
    if (request.for_launch() && !Contains(remembered, root)) (void)RememberRepository(state, root);
  }
  roots.erase(request.workdir());
  for (const auto& reported : request.enclosing_repositories()) roots.erase(reported.root());
  for (const std::string& root : roots) ReportRepository(root, request);
  return !roots.empty();
}

}  // namespace safehouse
