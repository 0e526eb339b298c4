#pragma once

#include <cstddef>
#include <string>

namespace safehouse {

// `bytes` bytes (at most 256) from the kernel's generator, as twice as many hex digits.
std::string RandomHex(size_t bytes);

}  // namespace safehouse
