#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "lib/base/paths.h"
#include "lib/policy/rules.h"

namespace safehouse {

// A policy's grants and denies by path. Each worktree brings both a folder to ask about and rules
// of its own, so asking must not read them all.
class RulesByFolder {
 public:
  explicit RulesByFolder(const v1::Policy& policy) {
    for (const v1::FileRule& rule : policy.files()) {
      if (rule.effect() <= v1::FileRule::DENY) rules_.emplace_back(rule.path(), &rule);
    }
    std::stable_sort(rules_.begin(), rules_.end(),
                     [](auto& a, auto& b) { return a.first < b.first; });
  }

  // True if `wanted` accepts a rule of which MayStartBelow(rule, folder) holds.
  template <typename Predicate>
  bool AnyStartsBelow(std::string_view folder, Predicate wanted) const {
    const std::string inside = folder == "/" ? "/" : std::string(folder) + "/";
    for (auto at = From(inside); at != rules_.end() && at->first.starts_with(inside); ++at) {
      if (at->first != folder && wanted(*at->second)) return true;
    }
    for (std::string_view base = folder;; base = ParentOf(base)) {
      for (auto at = From(base); at != rules_.end() && at->first == base; ++at) {
        if (MayStartBelow(*at->second, folder) && wanted(*at->second)) return true;
      }
      if (base == "/") return false;
    }
  }

 private:
  using Rules = std::vector<std::pair<std::string_view, const v1::FileRule*>>;

  Rules::const_iterator From(std::string_view path) const {
    return std::partition_point(rules_.begin(), rules_.end(),
                                [&](auto& rule) { return rule.first < path; });
  }

  Rules rules_;
};

}  // namespace safehouse
