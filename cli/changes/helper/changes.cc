#include "cli/changes/helper/changes.h"

#include <set>

#include "cli/changes/helper/git/ignore_rules.h"
#include "sandbox/guard/git_hooks.h"

namespace safehouse::copy {
namespace {

bool IsSelected(const Change& change, const Selection& selection) {
  const auto covers = [&](const std::string& chosen) {
    // A chosen file needs the new directories above it.
    const bool is_new_parent = IsDirectory(change.after()) && !IsDirectory(change.before()) &&
                               IsAtOrUnder(chosen, change.path);
    return is_new_parent || IsAtOrUnder(change.path, chosen);
  };
  return selection.paths.empty() || std::ranges::any_of(selection.paths, covers);
}

bool BelongsToKnownRepository(const Workspace& workspace, const std::string& path) {
  const std::string absolute = ChildPath(workspace.copy.project(), path);
  const auto& repositories = workspace.baseline.repositories();
  return std::ranges::any_of(repositories, [&](const auto& repository) {
    return IsAtOrUnder(absolute, repository.common_directory() + "/refs");
  });
}

// Upstreams and new remotes come back by another way.
bool HasOnlyTrackingChanges(const Workspace& workspace, const std::string& config) {
  const std::string absolute = ChildPath(workspace.copy.project(), config);
  return std::ranges::any_of(workspace.baseline.repositories(), [&](const auto& repository) {
    return absolute == repository.common_directory() + "/config" &&
           !FindTrackingChanges(workspace.copy.info, repository).has_other_changes;
  });
}

// No file of a git directory is ever applied. This picks the few that are worth a mention.
std::string ObstacleInGitDirectory(const Workspace& workspace, const Change& change) {
  if (!Exists(change.after())) return "";
  const std::string parent = DirectoryPart(change.path);
  const std::string name = NamePart(change.path);
  if (!IsGitPath(parent)) {
    return TypeOf(change.before()) == TypeOf(change.after())
               ? ""
               : "a new git repository: its files come back, and its history stays in the copy";
  }
  if (IsDirectory(change.after()) || name.ends_with(".sample")) return "";
  if (NamePart(parent) == "hooks") {
    if (!IsLfsHook(name, workspace.tree.Read(change.path, 4096).value_or(""))) {
      return "a git hook, which would run outside the sandbox";
    }
    const bool is_needed =
        name == "pre-push" && FileType(ChildPath(workspace.copy.project(), change.path)) == 0;
    return is_needed ? "a hook of Git LFS: run `git lfs install` before you push" : "";
  }
  if (name == "config" && change.start != nullptr) {
    return HasOnlyTrackingChanges(workspace, change.path) ? "" : "git's settings can run programs";
  }
  const bool is_branch = change.path.find("/refs/heads/") != std::string::npos &&
                         change.path.find("/logs/") == std::string::npos;
  if ((is_branch || name == "tables.list") && !BelongsToKnownRepository(workspace, change.path)) {
    return "commits in a new repository, or one of a format that cannot be read";
  }
  return "";
}

Result<> RequireMatches(const Selection& selection, const std::vector<Change>& changes) {
  for (const std::string& chosen : selection.paths) {
    const auto is_under = [&](const Change& change) { return IsAtOrUnder(change.path, chosen); };
    if (!chosen.empty() && std::ranges::none_of(changes, is_under)) {
      return Fail(Cat("the copy has no change at ", chosen),
                  "`safehouse changes diff --stat` lists the changes");
    }
  }
  return {};
}

}  // namespace

Result<ChangeSet> FindChanges(const Workspace& workspace, const Selection& selection) {
  std::vector<Change> scanned = TRY(ScanCopy(workspace));
  TRY(RequireMatches(selection, scanned));
  IgnoreRules ignore_rules(workspace.copy.project());
  ChangeSet changes;
  std::set<std::string> never_made;
  for (Change& change : scanned) {
    if (!IsSelected(change, selection)) continue;
    if (IsGitPath(change.path)) {
      change.obstacle = ObstacleInGitDirectory(workspace, change);
      if (change.obstacle.empty()) continue;
    } else if (const auto rule = workspace.WhyNotWritable(
                   change.path, IsDirectory(change.after()) && !Exists(change.before()))) {
      change.obstacle = Cat("the session may not write it: ", *rule);
    }
    if (change.obstacle.empty() && never_made.contains(DirectoryPart(change.path))) {
      change.obstacle = "its directory is not applied";
    }
    if (!change.obstacle.empty()) {
      if (!IsDirectory(change.before())) never_made.insert(change.path);
      changes.withheld.push_back(std::move(change));
      continue;
    }
    const Node& shown = Exists(change.after()) ? change.after() : change.before();
    change.ignored_root = ignore_rules.IgnoredRoot(change.path, IsDirectory(shown));
    // A file that turns into an ignored directory is still a change to review.
    if (change.ignored_root == change.path && Exists(change.before())) {
      change.ignored_root = ignore_rules.IgnoredRoot(change.path, IsDirectory(change.before()));
    }
    if (selection.skips_ignored && !change.ignored_root.empty()) continue;
    changes.files.push_back(std::move(change));
  }
  if (!selection.paths.empty()) return changes;
  for (const v1::CopyRepository& repository : workspace.baseline.repositories()) {
    changes.histories.push_back(FindMovedRefs(workspace.copy.info, repository));
  }
  return changes;
}

void PlanHistories(const Workspace& workspace, ChangeSet& changes) {
  const auto may_write = [&](const std::string& path) { return !workspace.WhyNotWritable(path); };
  for (IncomingHistory& history : changes.histories) {
    PlanHistory(workspace.copy.id, workspace.copy.info, may_write, history);
  }
}

}  // namespace safehouse::copy
