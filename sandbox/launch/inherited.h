#pragma once

#include <string>
#include <vector>

#include "lib/base/result.h"

// The descriptors that the command inherits from our caller.
namespace safehouse {

// The terminal behind a standard descriptor, or empty.
std::string TerminalPath();

// Marks inherited descriptors of directories close-on-exec: one would lead round every rule.
// Returns the other inherited descriptors.
Result<std::vector<int>> DropInheritedDirectories();

}  // namespace safehouse
