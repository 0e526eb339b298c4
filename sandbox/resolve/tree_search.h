#pragma once

#include <sys/stat.h>

#include <climits>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "lib/base/platform.h"
#include "lib/policy/rule_index.h"
#include "sandbox/resolve/redirects.h"

namespace safehouse {

// A longer folder is closed unsearched. The margin keeps the folder itself short enough to name,
// and on Linux each name in it too, so that its refusals can be recorded.
inline constexpr size_t kLongestFolderPath = PATH_MAX - (kIsDarwin ? 1 : 2) * (NAME_MAX + 1) - 1;

struct SearchBudget {
  size_t directories = SIZE_MAX;
  size_t entries = SIZE_MAX;
};

// Finds the files that rules name, shallowest first. It follows no link, and enters only
// directories under which a rule could match.
class TreeSearch {
 public:
  struct Visitor {
    // Before the directory is listed. Returning false skips it.
    std::function<bool(const std::string& directory)> on_directory;
    // Returning true enters a matched directory, and matches everything in it.
    std::function<bool(const std::string& path, mode_t type)> on_match;
    // It cannot be listed, or lies too deep for the names in it to be used.
    std::function<void(const std::string& directory)> on_forbidden{};
  };

  TreeSearch(std::vector<const v1::FileRule*> rules, const Redirects& redirects, Visitor visitor);

  // Queues the directory that each rule's pattern starts from.
  void AddRuleRoots();
  void AddRoot(std::string directory) { queue_.push_back({std::move(directory), false, true}); }

  // A quick test that most names fail.
  bool CouldMatch(std::string_view directory, std::string_view name) const;

  // From now on, passes over names that fit only the last component of this rule's pattern.
  void StopLookingFor(const v1::FileRule& rule);

  // Judges one name as if it had been listed.
  void Consider(const std::string& path, mode_t type);

  // Gives up every directory at or below `folder` that is still to be listed.
  void Abandon(std::string_view folder);

  // Returns true if nothing is left. A root is always listed whole, whatever the budget; any
  // other directory that the budget interrupts is given up.
  bool Run(SearchBudget budget = {});

 private:
  struct Pending {
    std::string directory;
    bool matched = false;
    bool is_root = false;
  };

  // The last two components of a rule: a folder, and a name in it.
  using Ending = std::pair<std::string_view, std::string_view>;

  bool List(const Pending& pending, size_t& entries_left);
  void Judge(const std::string& path, mode_t type, bool matched);

  std::vector<const v1::FileRule*> rules_;
  RuleIndex index_;
  std::vector<Ending> endings_;
  const Redirects& redirects_;
  Visitor visitor_;
  std::deque<Pending> queue_;
};

}  // namespace safehouse
