#include "lib/policy/branch_rules.h"

#include <fnmatch.h>

#include <algorithm>

#include "lib/base/strings.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

// A server's file system may not tell MAIN from main.
bool NamesBranch(const v1::GitPolicy::Branches& list, const std::string& branch, int flags) {
  return std::ranges::any_of(list.patterns(), [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), branch.c_str(), flags) == 0;
  });
}

}  // namespace

PushObjection ObjectionToBranch(const std::string& branch, const v1::GitPolicy& policy) {
  PushObjection objection;
  const auto object = [&](const v1::GitPolicy::Branches& list, std::string_view why) {
    if (objection.is_locked) return;
    objection = {Cat(branch, why, " (", DescribeOrigin(list.origin(), "/"), ")"), list.locked()};
  };
  for (const auto& list : policy.push()) {
    if (!NamesBranch(list, branch, 0)) object(list, " is not in [git] push");
  }
  for (const auto& list : policy.protect()) {
    if (NamesBranch(list, branch, FNM_CASEFOLD)) object(list, " is a protected branch");
  }
  return objection;
}

}  // namespace safehouse
