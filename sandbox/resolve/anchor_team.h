#pragma once

#include "sandbox/resolve/anchored_policy.h"

// What a team's ceiling means for the rules that only the client can make.
namespace safehouse {

// Where a team forbids git-hooks, nothing reopens the rules that AnchorGit has made.
void LockGitGuards(AnchoredPolicy& anchored);

// Refuses what the daemon could not see to be forbidden: a grant that meets a lock through a link,
// one of git's hooks, and a secret with no host left.
Result<> RefuseLockedGrants(AnchoredPolicy& anchored);

}  // namespace safehouse
