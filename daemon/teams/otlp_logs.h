#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/audit/record.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

// An ExportLogsServiceRequest in binary Protobuf. Each body is the line that `audit export` prints.
// `instance` tells this log from others of the same host name and user, as in CI.
std::string EncodeOtlpLogs(const std::vector<AuditRecord>& records, std::string_view instance);

// Adds OTLP's path for logs to an endpoint that has none.
std::string OtlpLogsUrl(std::string_view endpoint);

// What a receiver's answer means for the `sent` records of one request.
struct OtlpOutcome {
  bool is_final = false;  // they must not be sent again
  int64_t rejected = 0;
  std::string why{};
};
OtlpOutcome ReadOtlpAnswer(const v1::PostResponse& answer, int64_t sent);

}  // namespace safehouse
