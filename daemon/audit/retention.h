#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "daemon/store/store.h"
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

// Removes sessions that ended more than `keep_days` ago. If the database is still too
// large, first thins the denials of the sessions that hold the most, largest
// first, and only then removes the oldest. A record in the chain says what went.
Result<> ApplyRetention(Store& store, const AuditLimits& limits);

// Removes the copies that wardens keep for reverting watched files, once they are as old.
void RemoveOldBackups(std::string_view state_directory, const AuditLimits& limits);

}  // namespace safehouse
