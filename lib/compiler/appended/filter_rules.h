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

// Rules, with only their paths filled in, that together match exactly the paths below "/" that
// `regex` matches. Absent if patterns cannot say that. With `may_widen`, `.+` and `[^/]+` may also
// match nothing, which is harmless in a deny.
std::optional<std::vector<v1::FileRule>> RegexToRules(std::string_view regex, bool may_widen);

}  // namespace safehouse::seatbelt
