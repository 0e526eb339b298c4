#pragma once

#include <sys/event.h>

#include <map>
#include <set>
#include <string>

#include "sandbox/resolve/tree_search.h"
#include "sandbox/warden/watcher/change_reporter.h"
#include "sandbox/warden/watcher/guarded_trees.h"

namespace safehouse {

// Feeds the ChangeReporter from kqueue. That takes a descriptor for each directory and file, so
// the shallowest are watched, and the rest are looked at again when the session ends.
class ChangeWatcher {
 public:
  // Takes the first look. Its events arrive on `queue`.
  ChangeWatcher(Session& session, int queue);

  void Note(const struct kevent& event);
  // Looks again at what the noted events were about.
  void CatchUp();
  void Finish();

 private:
  void SearchEverything();
  bool EnterDirectory(const std::string& directory);
  bool Inspect(const std::string& path, mode_t type);
  UniqueFd Subscribe(const std::string& path, uint32_t events) const;
  void Watch(const std::string& path);
  void ForgetTree(const std::string& path);

  Session& session_;
  const int queue_;
  ChangeReporter changes_;
  const std::vector<const v1::FileRule*> rules_;
  TreeSearch search_;
  ChangeReporter::Seen seen_ = ChangeReporter::Seen::kAtStart;
  std::map<std::string, UniqueFd> watched_;
  std::map<uintptr_t, std::string> paths_;  // by descriptor
  std::set<std::string> listed_;
  std::set<std::string> changed_;
  std::set<std::string> gone_;
  GuardedTrees trees_{session_};
  std::vector<UniqueFd> tree_folders_;
};

}  // namespace safehouse
