#pragma once

#include <cstdint>
#include <string>

namespace safehouse {

// Microseconds since the Unix epoch.
int64_t NowMicros();

// RFC 3339 in UTC, to the millisecond.
std::string FormatTimestamp(int64_t micros);

}  // namespace safehouse
