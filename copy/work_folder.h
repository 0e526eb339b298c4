#pragma once

#include <string_view>

namespace safehouse::copy {

// Under HOME, with a folder for each copy. On macOS a session has to enter its copy, which it could
// not do in the state directory; that also has a space in its path, which breaks many builds.
inline constexpr std::string_view kDarwinWorkFolder = ".safehouse-copies";

}  // namespace safehouse::copy
