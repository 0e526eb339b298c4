#pragma once

#include <cstdint>
#include <string>

namespace safehouse {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerHour = 3600 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

// Microseconds since the Unix epoch.
int64_t NowMicros();

// RFC 3339 in UTC, to the millisecond.
std::string FormatTimestamp(int64_t micros);

}  // namespace safehouse
