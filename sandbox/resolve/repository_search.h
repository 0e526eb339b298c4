#pragma once

#include "sandbox/resolve/git_layout.h"
#include "sandbox/resolve/options/options.h"

// Tells the daemon which repositories a session can reach, since a team's restrictions follow them.
namespace safehouse {

// Those that hold the workdir or a path from the options, and the workdir's other worktrees.
void ReportEnclosingRepositories(const Strings& siblings, v1::CompileRequest& request);

// Those above and below whatever `policy` grants. Returns true if the request lacked one.
Result<bool> ReportRepositoriesInReach(const v1::Policy& policy, LaunchOptions& options);

}  // namespace safehouse
