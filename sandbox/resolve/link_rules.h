#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// The kernel judges a path once its links are resolved, so a rule that leads through a link needs
// a twin for the target. A restriction always gets one. A grant gets one only if no session could
// have made the link.
void ResolveLinks(ResolvedPolicy& resolution);

// True if a session of this policy, or an earlier one, could have made one of the links.
bool MayBePlanted(const ResolvedPolicy& resolution, const ResolvedPath& resolved);

}  // namespace safehouse
