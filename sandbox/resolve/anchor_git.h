#pragma once

#include "sandbox/resolve/anchored_policy.h"
#include "sandbox/resolve/git_layout.h"

namespace safehouse {

// Grants what ordinary git needs outside the workdir, and protects what would make the user's own
// git run a program later.
void AnchorGit(AnchoredPolicy& anchored, const GitLayout& layout);

// The user's own global ignore patterns followed by the closed files, for `core.excludesFile`.
// Without it, `git add -A` would stop at the first file that it cannot read.
std::string GitExcludes(const AnchoredPolicy& anchored);

}  // namespace safehouse
