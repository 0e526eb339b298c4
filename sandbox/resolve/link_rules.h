#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// True if a session of this policy, or an earlier one, could have made one of the links.
bool MayBePlanted(const ResolvedPolicy& resolution, const ResolvedPath& resolved);

// Fails if an option's path leaves a cache through a link. Every session can write the caches, so
// they have no history to ask.
Result<> RefuseLinksInCaches(const ResolvedPolicy& resolution);

}  // namespace safehouse
