#pragma once

#include <string_view>

namespace safehouse::copy {

// Under HOME, with a folder for each copy. On macOS a session has to enter its copy, which it could
// not do in the state directory; that also has a space in its path, which breaks many builds.
inline constexpr std::string_view kDarwinWorkFolder = ".safehouse-copies";

// With the copy's id, this is the source of its overlay in a table of mounts.
inline constexpr std::string_view kOverlaySourcePrefix = "safehouse-copy-";

// Is "y" on a directory of an overlay's upper layer that hides the one below.
inline constexpr const char* kOpaqueAttribute = "user.overlay.opaque";

}  // namespace safehouse::copy
