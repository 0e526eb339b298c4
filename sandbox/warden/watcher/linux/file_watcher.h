#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "sandbox/resolve/tree_search.h"
#include "sandbox/warden/linux/session_context.h"
#include "sandbox/warden/watcher/guarded_trees.h"

namespace safehouse {

// Bound trees are not judged by name, so something has to notice when a protected name appears in
// one or is replaced, and mask it again. The file watcher searches them once more, and then
// follows inotify. It also feeds the ChangeReporter.
class FileWatcher {
 public:
  explicit FileWatcher(SessionContext& context);

  // Returns once another thread has called Stop.
  void Run();
  void Stop();

  // Looks at what is still pending, and returns once that is recorded.
  void Finish(bool session_wrote);

 private:
  struct Folder {
    std::string path;
    bool is_marked = false;  // every change in it is reported
  };

  void Begin();
  void SearchAgain();
  void AddRoots();
  bool WatchDirectory(const std::string& directory);
  bool Inspect(const std::string& path, mode_t type);
  void CloseUnsearchable(const std::string& folder);
  void Protect(const std::string& path, mode_t type);
  void Unwatch(const std::string& folder);
  bool ReadEvents();
  void HandleEvent(int watch_id, uint32_t mask, std::string_view name);
  void RememberWhatWasFound();
  void ReportGap(const std::string& target, const std::string& why, const std::string& fix);

  SessionContext& context_;
  UniqueFd stop_;
  UniqueFd inotify_;
  std::vector<const v1::FileRule*> rules_;
  std::optional<TreeSearch> search_;
  std::optional<GuardedTrees> trees_;
  std::unordered_map<int, Folder> directories_;
  std::set<std::string> existed_;         // protected names that have been seen
  std::set<std::string> closed_folders_;  // because they could not be searched
  ChangeReporter::Seen seen_ = ChangeReporter::Seen::kAtStart;
  bool rewalking_ = false;
  bool has_unwatched_folder_ = false;
  bool reported_shortage_ = false;
};

}  // namespace safehouse
