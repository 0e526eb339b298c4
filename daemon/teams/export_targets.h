#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/store/database.h"
#include "lib/compiler/team_set.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

// Where the audit log is sent, and how far each receiver has got. `team` is empty for the user's
// own.

struct Receiver {
  std::string team;
  ExportTarget target;
  int64_t cursor = 0;  // the last record that it has answered for
};

// A new target gets what is recorded from now on, and a changed one keeps its place.
Result<> SetExportTarget(Database& database, std::string_view team,
                         const std::optional<ExportTarget>& target);
Result<std::vector<Receiver>> ListReceivers(Database& database);

// With an empty endpoint if there is no target.
Result<v1::ExportStatus> ReadExportStatus(Database& database, std::string_view team);
// The same for the end of a flush, which tells of each rejected record once.
Result<v1::ExportStatus> ReportExportStatus(Database& database, std::string_view team,
                                            int64_t head);

// The receiver has answered for all up to `sequence`, and has turned `rejected` of them down.
Result<> AdvanceExport(Database& database, std::string_view team, int64_t sequence,
                       int64_t rejected, std::string_view why);
Result<> RecordExportFailure(Database& database, std::string_view team, const Error& error);

}  // namespace safehouse
