#pragma once

#include <optional>
#include <string_view>

namespace safehouse {

// toml++ recurses once for each part of a dotted key, without a limit, so ask this before parsing.
// The first line that is inside more than `max_brackets`, or has a key of over twice as many dots.
std::optional<size_t> FindDeepToml(std::string_view text, size_t max_brackets = 8);

}  // namespace safehouse
