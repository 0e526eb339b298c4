#pragma once

#include <map>
#include <string>

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// The system's files that would not work in a session as they are, links resolved, each with the
// content of the read-only copy that is shown in its place.
std::map<std::string, std::string> ReplacedFiles(const ResolvedPolicy& resolution);

}  // namespace safehouse
