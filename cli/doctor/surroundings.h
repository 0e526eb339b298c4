#pragma once

#include <vector>

#include "lib/base/result.h"

namespace safehouse {

// What weakens a container that we are running in. Empty outside one.
std::vector<Error> ContainerWarnings(const std::string& home);

}  // namespace safehouse
