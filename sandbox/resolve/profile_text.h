#pragma once

#include <string>

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// For darwin, Seatbelt text that `sandbox-exec -f` takes. For Linux, the rules with their origins.
Result<std::string> RenderProfile(const v1::Policy& policy);
// For a policy of this platform, so that the client need not hold the other back end.
Result<std::string> RenderOwnProfile(const v1::Policy& policy);

// What --explain prints: the modules in force, and what was opened or closed beyond them.
std::string Explain(const ResolvedPolicy& resolution);

}  // namespace safehouse
