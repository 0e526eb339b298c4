#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// True if a session of this policy, or an earlier one, could have made one of the links.
bool MayBePlanted(const ResolvedPolicy& resolution, const ResolvedPath& resolved);

}  // namespace safehouse
