#pragma once

#include "daemon/audit/limits.h"
#include "daemon/store/store.h"

namespace safehouse {

// Removes sessions that ended more than `keep_days` ago. If the database is still too
// large, first thins the denials of the sessions that hold the most, largest
// first, and only then removes the oldest. A record in the chain says what went.
Result<> ApplyRetention(Store& store, const AuditLimits& limits);

// Removes the copies that wardens keep for reverting watched files, once they are as old.
void RemoveOldBackups(std::string_view state_directory, const AuditLimits& limits);

}  // namespace safehouse
