#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// Finds the command, and lets it be read wherever it is installed. If the policy lists commands,
// works out the files that those stand for.
void ResolveCommand(ResolvedPolicy& resolution);

}  // namespace safehouse
