#pragma once

#include <string>
#include <vector>

#include "daemon/audit/export.h"

namespace safehouse {

// An ExportLogsServiceRequest in binary Protobuf. Each body is the line that `audit export` prints.
std::string EncodeOtlpLogs(const std::vector<AuditRecord>& records);

// Adds OTLP's path for logs to an endpoint that has none.
std::string OtlpLogsUrl(std::string_view endpoint);

}  // namespace safehouse
