#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "lib/base/paths.h"
#include "lib/policy/rules.h"

namespace safehouse {

// A policy's grants and denies, or other rules, by path. Each worktree brings both a folder to ask
// about and rules of its own, so asking must not read them all.
class RulesByFolder {
 public:
  explicit RulesByFolder(const v1::Policy& policy) {
    for (const v1::FileRule& rule : policy.files()) {
      if (rule.effect() <= v1::FileRule::DENY) Add(rule);
    }
  }
  explicit RulesByFolder(const std::vector<const v1::FileRule*>& rules) {
    for (const v1::FileRule* rule : rules) Add(*rule);
  }

  // True if `wanted` accepts a rule of which MayStartBelow(rule, folder) holds.
  template <typename Predicate>
  bool AnyStartsBelow(std::string_view folder, Predicate wanted) const {
    const std::string inside = folder == "/" ? "/" : std::string(folder) + "/";
    for (auto at = rules_.lower_bound(inside); at != rules_.end() && at->first.starts_with(inside);
         ++at) {
      for (const v1::FileRule* rule : at->second) {
        if (at->first != folder && wanted(*rule)) return true;
      }
    }
    for (std::string_view base = folder;; base = ParentOf(base)) {
      if (const auto at = rules_.find(base); at != rules_.end()) {
        for (const v1::FileRule* rule : at->second) {
          if (MayStartBelow(*rule, folder) && wanted(*rule)) return true;
        }
      }
      if (base == "/") return false;
    }
  }

 private:
  using Rules = std::map<std::string_view, std::vector<const v1::FileRule*>>;

  // The rules of one folder mostly follow each other.
  void Add(const v1::FileRule& rule) {
    if (latest_ == nullptr || latest_->first != rule.path()) {
      latest_ = &*rules_.try_emplace(rule.path()).first;
    }
    latest_->second.push_back(&rule);
  }

  Rules rules_;
  Rules::value_type* latest_ = nullptr;
};

}  // namespace safehouse
