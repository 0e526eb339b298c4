#pragma once

#include <string_view>

namespace safehouse {

// At each start, Codex counts the tips that it has shown, in the [tui] table of its config.toml.
// True if two versions of that file differ only in the numbers and switches there, which run
// nothing.
bool ChangesOnlyDisplayState(std::string_view before, std::string_view after);

}  // namespace safehouse
