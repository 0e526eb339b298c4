#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// Amounts as people write them. None may be zero, and each error gives an example.
namespace safehouse {

inline constexpr int64_t kMostProcesses = 4'000'000;

// "90s", "1.5h" or "1h30m", in seconds.
Result<uint64_t> ParseDuration(std::string_view text);
// "512M", "1.5GB" or "8GiB", in bytes. Every unit is a power of 1,024.
Result<uint64_t> ParseSize(std::string_view text);
Result<uint64_t> ParseProcessCount(std::string_view text);

std::string FormatDuration(uint64_t seconds);
std::string FormatSize(uint64_t bytes);

}  // namespace safehouse
