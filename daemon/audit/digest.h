#pragma once

#include <string>
#include <string_view>

namespace safehouse {

// 32 raw bytes.
std::string Sha256(std::string_view bytes);

}  // namespace safehouse
