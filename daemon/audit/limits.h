#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "lib/base/result.h"

namespace safehouse {

// How much the audit log keeps.
struct AuditLimits {
  // Past either limit a session's denials are only counted. Sensitive ones get twice the room, so
  // that a flood of others cannot hide them.
  static constexpr int64_t kSessionRecords = 100000;
  int64_t SessionBytes() const { return std::min<int64_t>(max_bytes / 16, int64_t{32} << 20); }

  int64_t keep_days = 90;
  int64_t max_bytes = int64_t{512} << 20;
};

// From [audit] in daemon.toml, if there is one.
Result<AuditLimits> ReadAuditLimits(std::string_view config_directory);

}  // namespace safehouse
