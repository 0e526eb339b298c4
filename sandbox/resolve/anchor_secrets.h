#pragma once

#include "sandbox/resolve/anchored_policy.h"

namespace safehouse {

// Finds the files that pattern and content denies name. The search for the default secrets stops
// at a budget, and the warden goes on with it; a deny that someone wrote is never cut short.
void AnchorSecrets(AnchoredPolicy& anchored);

// Settles the default secret rules for one file, wherever the search stopped.
void AnchorOneFile(AnchoredPolicy& anchored, const std::string& path);

}  // namespace safehouse
