#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// Adds to the allowlist the servers that the `approved` URLs really lead to, by the user's own
// `insteadOf` and ssh aliases. No file counts that a session could have written.
void AllowRenamedRemotes(ResolvedPolicy& resolution, const Strings& approved);

}  // namespace safehouse
