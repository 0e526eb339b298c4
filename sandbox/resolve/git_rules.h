#pragma once

#include "sandbox/resolve/git_layout.h"
#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// Grants what ordinary git needs outside the workdir, and protects what would make the user's own
// git run a program later.
void ResolveGit(ResolvedPolicy& resolution, const GitLayout& layout);

// The user's own global ignore patterns followed by the closed files, for `core.excludesFile`.
// Without it, `git add -A` would stop at the first file that it cannot read.
std::string GitExcludes(const ResolvedPolicy& resolution);

}  // namespace safehouse
