#pragma once

#include <map>
#include <mutex>
#include <string>

#include "lib/base/unique_fd.h"
#include "safehouse/v1/history.pb.h"
#include "safehouse/v1/launch.pb.h"

namespace safehouse {

// Which paths undo saves. It leaves out what tools make again: caches, dependency trees, and build
// folders. A name that a person's own folder could have is left out only if a tool has marked it,
// and git tracks nothing in it.
class Coverage {
 public:
  struct Verdict {
    bool is_in_roots = false;
    std::string_view left_out{};  // the folder that is left out, which is the path or holds it
    v1::HistoryChange::Kind kind = v1::HistoryChange::CONTENT;

    bool IsSaved() const { return is_in_roots && left_out.empty(); }
  };

  Coverage(const v1::WardenSetup& setup, const v1::Policy& policy);

  const std::vector<std::string>& roots() const { return roots_; }

  // For any thread. `is_folder` is about `path` itself, as it is or is about to be.
  Verdict Classify(std::string_view path, bool is_folder);

  // Another folder is about to take this name, so what was found out about the old one is dropped.
  void Forget(std::string_view folder);

 private:
  bool IsMadeByTool(std::string_view folder, std::string_view path);
  bool HasTrackedFiles(std::string_view folder) const;

  std::vector<std::string> roots_;
  std::vector<std::string> tool_state_;  // of agents and toolchains, where a root holds HOME
  std::string worktree_;                 // the workdir, until the index has been looked for
  std::once_flag index_opened_;
  UniqueFd index_;  // as it was at the first change, since `rm -rf` may take it first
  std::mutex mutex_;
  std::map<std::string, bool, std::less<>> made_by_tool_;
};

}  // namespace safehouse
