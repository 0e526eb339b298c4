#pragma once

#include "sandbox/resolve/resolved_policy.h"

// What `--repo` does: it moves the workdir from a package up to the root of its repository.
namespace safehouse {

// The root of the nearest repository that holds the workdir. Empty if there is none below HOME, or
// if the workdir is that root.
std::string RepositoryAbove(const LaunchOptions& options);

// Fails if a session or another user could have made the `.git` in `root`. That would let them
// choose how much a later session may write, and whose policy it has.
Result<> CheckThatUserMadeIt(const LaunchOptions& options, const std::string& root);

// The same options with `root` as their workdir, if it passes that check.
Result<LaunchOptions> MovedToRoot(const LaunchOptions& options, const std::string& root);

// Adds to `wider` what the project policy of `package` restricts. Fails if some of that cannot be
// added.
Result<> KeepRestrictions(const v1::Policy& package, v1::CompileResponse& wider);

}  // namespace safehouse
