#pragma once

#include <string>
#include <string_view>

#include "safehouse/v1/policy.pb.h"

namespace safehouse {

inline constexpr std::string_view kBranchPrefix = "refs/heads/";

struct PushObjection {
  std::string rule;  // empty: none
  bool is_locked = false;
};

// What the lists of [git] have against a push to `branch`. A locked one comes first.
PushObjection ObjectionToBranch(const std::string& branch, const v1::GitPolicy& policy);

}  // namespace safehouse
