#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "safehouse/v1/policy.pb.h"

namespace safehouse::seatbelt {

// Rules, with only their paths filled in, that together match exactly the paths below "/" that
// `regex` matches. Absent if patterns cannot say that. With `may_widen`, `.+` and `[^/]+` may also
// match nothing, which is harmless in a deny.
std::optional<std::vector<v1::FileRule>> RegexToRules(std::string_view regex, bool may_widen);

}  // namespace safehouse::seatbelt
