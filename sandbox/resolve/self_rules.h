#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

inline constexpr std::string_view kSelfSource = "builtin:safehouse";

// Locks what governs sessions: every daemon's state, the configuration, the service files,
// Safehouse's programs, and each file that this launch read as policy or environment.
Result<> ResolveSelf(ResolvedPolicy& resolution);

// True for a lock on one of Safehouse's own directories.
bool IsOwnDirectoryRule(const v1::FileRule& rule);

}  // namespace safehouse
