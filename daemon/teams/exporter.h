#pragma once

#include <map>
#include <optional>
#include <string>

#include "daemon/store/store.h"
#include "daemon/teams/alarm.h"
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

class Exporter {
 public:
  Exporter(Store& store, std::string state_directory)
      : store_(store), state_directory_(std::move(state_directory)) {}

  void Wake() { alarm_.Ring(); }
  [[noreturn]] void ExportForever();

 private:
  struct Target;
  struct Retry {
    int64_t failures = 0;
    int64_t next_micros = 0;
  };

  Result<std::vector<Target>> ListBehind();
  Result<> SendBatch(const Target& target, int64_t failures);
  // Returns when to try again, if anything is left.
  Result<std::optional<int64_t>> SendWhatIsDue();

  Store& store_;
  std::string state_directory_;
  Alarm alarm_;
  std::map<std::string, Retry> retries_;  // by team, endpoint and headers
};

}  // namespace safehouse
