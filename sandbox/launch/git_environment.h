#pragma once

#include <string_view>

#include "lib/base/process.h"

namespace safehouse {

// Adds `key=value` to what git reads from the environment.
void SetGitOption(Environment& environment, std::string_view key, std::string_view value);

}  // namespace safehouse
