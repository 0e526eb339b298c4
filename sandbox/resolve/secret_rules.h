#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// Finds the files that pattern and content denies name. The search for the default secrets stops
// at a budget, and the warden goes on with it; a deny that someone wrote is never cut short.
void ResolveSecrets(ResolvedPolicy& resolution);

// Settles the default secret rules for one file, wherever the search stopped.
void ResolveOneFile(ResolvedPolicy& resolution, const std::string& path);

}  // namespace safehouse
