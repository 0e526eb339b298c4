#pragma once

#include <string_view>

namespace safehouse {

// The origin of the denies that keep WSL's drives out of broad grants. They guard nothing in
// particular, so unlike others they yield to a grant that arrives through a link.
inline constexpr std::string_view kWindowsDrivesSource = "builtin:wsl";

}  // namespace safehouse
