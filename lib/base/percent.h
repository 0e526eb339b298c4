#pragma once

#include <string>
#include <string_view>

namespace safehouse {

// Escapes `%`, spaces and every byte that is not printable ASCII.
std::string PercentEncoded(std::string_view text);

// A `%` that starts no escape stands for itself.
std::string PercentDecoded(std::string_view text);

}  // namespace safehouse
