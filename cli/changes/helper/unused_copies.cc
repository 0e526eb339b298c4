#include "cli/changes/helper/unused_copies.h"

#include "cli/changes/helper/caches.h"
#include "cli/changes/helper/changes.h"
#include "cli/changes/helper/git/ignore_rules.h"
#include "cli/changes/helper/journal.h"

namespace safehouse::copy {
namespace {

// Stricter than review: a note or a reflog is never applied, but someone may want it.
Result<bool> HoldsWork(const Copy& copy) {
  const auto workspace = TRY(Workspace::Open(copy));
  IgnoreRules ignore_rules(copy.project());
  for (const Change& change : TRY(ScanCopy(*workspace))) {
    // Even `git status` writes the index.
    if (IsGitPath(change.path) && NamePart(change.path) == "index") continue;
    const bool is_ignored =
        !ignore_rules.IgnoredRoot(change.path, IsDirectory(change.after())).empty();
    if (!IsInCache(change.path, is_ignored)) return true;
  }
  // The git directory of a linked worktree is not scanned.
  return std::ranges::any_of(workspace->baseline.repositories(), [&](const auto& repository) {
    const IncomingHistory history = FindMovedRefs(copy.info, repository);
    return !history.changes.empty() || !history.tracking.settings.empty();
  });
}

// The caller holds the locks of `copies`, and the new process inherits them.
void RemoveInBackground(const Store& store, const std::vector<Copy>& copies) {
  // If this fails, the next command finds them as debris.
  if (copies.empty() || fork() != 0) return;
  setsid();
  const UniqueFd nothing(open("/dev/null", O_RDWR));
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(nothing.get(), descriptor);
  for (const Copy& copy : copies) (void)store.Remove(copy);
  _exit(0);
}

}  // namespace

void RemoveUnusedCopies(const Store& store, const Copy& latest) {
  std::vector<Copy> unused;
  std::vector<UniqueFd> locks;
  for (Copy& copy : store.List()) {
    if (copy.project() != latest.project() || copy.id == latest.id ||
        FileType(copy.Path("kept")) != 0) {
      continue;
    }
    Result<UniqueFd> lock = copy.Lock(0);
    if (!lock || NeedsRecovery(copy)) continue;
    if (copy.Generation() != 0 || HoldsWork(copy).value_or(true)) {
      (void)OpenFile(copy.Path("kept"), O_WRONLY | O_CREAT);
    } else if (unlink(copy.Path("info").c_str()) == 0) {
      unused.push_back(std::move(copy));
      locks.push_back(std::move(*lock));
    }
  }
  RemoveInBackground(store, unused);
}

}  // namespace safehouse::copy
