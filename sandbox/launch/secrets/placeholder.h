#pragma once

#include <string>
#include <string_view>

namespace safehouse {

// A random placeholder that passes a program's check of a key's shape. Of `value` it keeps only the
// length, and a prefix that all keys of that kind share.
std::string MakePlaceholder(std::string_view value);

}  // namespace safehouse
