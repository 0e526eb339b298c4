#pragma once

#include <string>

#include "cli/changes/helper/scan.h"

namespace safehouse::copy {

// How the changed file could act outside the sandbox once it is applied; empty if in no way that
// its name gives away. Within an ignored tree, only the top counts: every package has scripts.
std::string RiskOf(const Workspace& workspace, const Change& change);

}  // namespace safehouse::copy
