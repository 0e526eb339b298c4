#pragma once

#include <string_view>

namespace safehouse {

// What runs a project's file outside the sandbox, by its name alone; empty if nothing is known to.
// Only the names that begin no later than `last_start` in the path can start a match.
std::string_view WhyItRunsOutside(std::string_view relative_path,
                                  size_t last_start = std::string_view::npos);

}  // namespace safehouse
