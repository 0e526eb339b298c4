#pragma once

#include <optional>
#include <vector>

#include "lib/policy/sbpl/syntax.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse::seatbelt {

// Rules, with only their paths filled in, that match what a filter over files or Unix sockets
// matches. Absent if the policy model cannot say that. For `may_widen` see RegexToRules.
std::optional<std::vector<v1::FileRule>> FilterToRules(const Form& filter, bool may_widen);

// The first path in `filter` that is not absolute, and so could never match; otherwise null.
const Form* FindRelativePath(const Form& filter);

}  // namespace safehouse::seatbelt
