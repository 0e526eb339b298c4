#pragma once

#include <cstdint>

#include "lib/term/command.h"

// Options that the commands which read the audit log share.
namespace safehouse {

inline constexpr Option kSinceOption{"since", "TIME",
                                     "Only from then on: 30s, 10m, 2h, 7d, or an RFC 3339 time"};
inline constexpr Option kSessionOption{"session", "ID|last", "Only that session"};

// Microseconds since the epoch; 0 without --since.
Result<int64_t> SinceOf(const Arguments& arguments);

// 0 stands for no limit. JSON is read by programs, so its default is higher.
Result<uint32_t> LimitOf(const Arguments& arguments);

// Empty without --session. An empty value, as from an unset variable, is refused.
Result<std::string> SessionOf(const Arguments& arguments);

}  // namespace safehouse
