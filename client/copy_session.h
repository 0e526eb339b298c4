#pragma once

#include <string>

#include "lib/base/unique_fd.h"
#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// For `run --copy`: makes or resumes the copy that the options name, and turns the launch onto it.
// Returns the copy's lock, which must stay open, outside the sandbox, until the session has ended.
// It may enter namespaces, which the warden has to share.
Result<UniqueFd> MoveLaunchToCopy(const std::string& session_id, ResolvedPolicy& resolution);

}  // namespace safehouse
