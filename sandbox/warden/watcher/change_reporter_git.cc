// The part of ChangeReporter that reads git's files, where the content decides whether it matters.
#include "lib/base/files.h"
#include "lib/base/git_formats.h"
#include "lib/base/path_resolution.h"
#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/warden/notices.h"
#include "sandbox/warden/watcher/change_reporter.h"

namespace safehouse {
namespace {

ResolvedPath ResolveBeside(const Session& session, const std::string& file,
                           std::string_view target) {
  const auto probe = [&](const std::string& path) { return ProbeHost(session.HostPathOf(path)); };
  return ResolvePath(target, probe, LastLink::kFollow, ParentOf(file));
}

// The pointers that git writes for submodules and worktrees lead to a folder whose hooks are
// closed, and whose configuration is watched.
bool PointsIntoGuardedGit(const Session& session, const std::string& path,
                          std::string_view content) {
  if (content.empty()) return true;  // still being written
  const std::string_view target = GitPointerIn(content);
  if (target.empty()) return false;
  const ResolvedPath directory = ResolveBeside(session, path, target);
  const std::string config = JoinPath(directory.path, "config");
  return directory.links.empty() && IsInGuardedGit(session.policy(), directory.path) &&
         !session.CanWrite(JoinPath(directory.path, "hooks/pre-commit")) &&
         (session.FindMark(v1::FileRule::WATCH, config) != nullptr || !session.CanWrite(config));
}

}  // namespace

void ChangeReporter::CheckGitFile(const std::string& path, const History& history) {
  const v1::Policy& policy = session_.policy();
  const std::string_view name = BaseName(path);
  const std::string folder(ParentOf(path));
  const Snapshot& now = history.latest;
  // Git takes any folder with a HEAD for a repository, whatever it is called.
  const bool in_repository = ClassifyGitFile(policy, path) != GitFile::kOther ||
                             FileType(session_.HostPathOf(JoinPath(folder, "HEAD"))) != 0;
  std::string_view why;
  if (now.type == S_IFDIR) return;
  if (name == "HEAD") {
    const auto config = histories_.find(JoinPath(folder, "config"));
    if (config != histories_.end() && history.original == Snapshot() &&
        config->second.latest != config->second.original) {
      CheckGitConfig(config->first, config->second);
    }
  } else if (name.starts_with("config")) {
    if (in_repository) CheckGitConfig(path, history);
  } else if (name == "commondir") {
    const bool ordinary = now.content.empty() || IsOrdinaryCommonDirectory(path, now.content);
    if (in_repository && !ordinary) why = "it sends git to other hooks and configuration";
  } else if (name == "hooks") {
    if (in_repository && now.type == S_IFLNK) why = "git would run the hooks that it leads to";
  } else if (name == ".git") {
    if (now.type != S_IFREG || !PointsIntoGuardedGit(session_, path, now.content)) {
      why = "it sends git to other hooks and configuration";
    }
  } else if (!now.complete || RebasePlanRunsCommands(now.content)) {
    why = "`git rebase --continue` would run its commands";
  }
  if (!why.empty()) Report(path, history.actor, why, RevertCommand(path, history), true);
}

void ChangeReporter::CheckGitConfig(const std::string& path, const History& history) {
  if (kIsDarwin) NoticeLfsWithoutHooks(session_, path);
  const Snapshot& now = history.latest;
  const Result<GitConfig> after =
      now.type == S_IFREG && now.complete ? ParseGitConfig(now.content) : Fail("unreadable");
  if (!after) {
    if (now.type == 0 || now.type == S_IFDIR) return;
    return Report(path, history.actor, "git's configuration can no longer be checked",
                  RevertCommand(path, history), true);
  }
  const GitConfig before =
      ParseGitConfig(history.original.value_or(Snapshot()).content).value_or(GitConfig());
  for (const GitSetting& setting : UnsafeGitSettings(session_.policy(), path, before, *after)) {
    const std::optional<std::string> old = FindGitSetting(before, setting.Key());
    // From outside the repository, whose other files may be just as untrustworthy.
    Strings revert{"git",
                   "-C",
                   "/",
                   "config",
                   "--file",
                   session_.HostPathOf(path),
                   old ? "--replace-all" : "--unset-all",
                   setting.Key()};
    if (old) revert.push_back(*old);
    Report(path, history.actor, Cat(setting.Key(), " is not known to be safe for your own git"),
           ShellJoin(revert), true);
  }
}

// The setting alone looks harmless, and a link on its way can be made at any time.
void ChangeReporter::CheckGitWorktree(const std::string& path, const History& history) {
  if (history.latest == history.original ||
      ClassifyGitFile(session_.policy(), path) != GitFile::kConfig)
    return;
  const auto worktree =
      FindGitSetting(ParseGitConfig(history.latest.content).value_or(GitConfig()), "core.worktree");
  if (!worktree) return;
  const ResolvedPath checkout = ResolveBeside(session_, path, *worktree);
  if (checkout.links.empty() || IsWithin(checkout.path, session_.policy().workdir())) return;
  Report(path, history.actor, "core.worktree leads your own git out of the project, through a link",
         ShellJoin({"git", "-C", "/", "config", "--file", session_.HostPathOf(path), "--unset-all",
                    "core.worktree"}),
         true);
}

}  // namespace safehouse
