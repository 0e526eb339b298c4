#pragma once

#include <string_view>

#include "lib/base/json.h"
#include "lib/ipc/daemon_client.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

// Getting audit records to their collectors, and saying what did not get there.

Result<v1::FlushResponse> FlushRecords(DaemonClient& daemon, uint32_t seconds);

inline int64_t UndeliveredIn(const v1::ExportStatus& status) {
  return status.waiting() + status.rejected();
}
// "3 records were not delivered to ...: CAUSE"
Error DescribeUndelivered(const v1::ExportStatus& status);

JsonObject ExportAsJson(const v1::ExportStatus& status);

}  // namespace safehouse
