#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

inline constexpr std::string_view kSelfSource = "builtin:safehouse";

// True for a lock on one of Safehouse's own directories.
bool IsOwnDirectoryRule(const v1::FileRule& rule);

}  // namespace safehouse
