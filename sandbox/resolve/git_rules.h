#pragma once

#include "sandbox/resolve/git_layout.h"
#include "sandbox/resolve/git_settings.h"
#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// The user's own global ignore patterns followed by the closed files, for `core.excludesFile`.
// Without it, `git add -A` would stop at the first file that it cannot read. Empty if
// nothing is closed, and the warden has no search to finish.
std::string GitExcludes(const ResolvedPolicy& resolution, const SettingsReader& read_on_host);

}  // namespace safehouse
