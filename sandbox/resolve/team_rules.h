#pragma once

#include "sandbox/resolve/resolved_policy.h"

// What a team's ceiling means for the rules that only the client can make.
namespace safehouse {

// Where a team forbids git-hooks, nothing reopens the rules that ResolveGit has made.
void LockGitGuards(ResolvedPolicy& resolution);

// Refuses what the daemon could not see to be forbidden: a grant that meets a lock through a link,
// one of git's hooks, and a secret with no host left.
Result<> RefuseLockedGrants(ResolvedPolicy& resolution);

}  // namespace safehouse
