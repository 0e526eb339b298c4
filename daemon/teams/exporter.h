#pragma once

#include <optional>
#include <string>

#include "daemon/audit/export.h"
#include "daemon/store/store.h"
#include "lib/compiler/team_set.h"
#include "safehouse/v1/teams.pb.h"

// Sends the audit log on as OTLP logs. A target's cursor moves only after its receiver has taken a
// batch, so each record arrives at least once. `team` is empty for the user's own target.
namespace safehouse {

// A new target gets what is recorded from now on, and a changed one keeps its place.
Result<> SetExportTarget(Database& database, std::string_view team,
                         const std::optional<ExportTarget>& target);

// With an empty endpoint if there is no target.
Result<v1::ExportStatus> ReadExportStatus(Database& database, std::string_view team);

// Starts the thread that sends, for the rest of the process's life.
void StartExporting(Store& store, const std::string& state_directory);

// An ExportLogsServiceRequest in binary Protobuf. Each body is the line that `audit export` prints.
std::string EncodeOtlpLogs(const std::vector<AuditRecord>& records);

// Adds OTLP's path for logs to an endpoint that has none.
std::string OtlpLogsUrl(std::string_view endpoint);

}  // namespace safehouse
