#include "daemon/teams/machine_status.h"

#include "daemon/audit/chain.h"
#include "lib/base/clock.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/ipc/locations.h"
#include "lib/ipc/version.h"

namespace safehouse {
namespace {

constexpr int kSurveySeconds = 5;

std::string VersionsIn(const v1::MachineStatus& status) {
  return status.version() +
         Join(Mapped(status.teams(),
                     [](const auto& team) { return Cat(" ", team.name(), " ", team.version()); }),
              "");
}

// The guarantees and the MCP servers. Only a helper has the code that finds them.
v1::MachineStatus SurveyMachine() {
  const auto output = FindOwnProgram("safehouse-mcp").and_then([](const std::string& program) {
    return CaptureProcess({.arguments = {program, "survey"}, .directory = "/"},
                          {.timeout_seconds = kSurveySeconds});
  });
  v1::MachineStatus status;
  if (!output || !status.ParseFromString(output->out)) status.Clear();
  return status;
}

Result<> AddSessions(Database& database, v1::MachineStatus& status) {
  status.set_sessions(TRY(database.QueryInteger("SELECT count(*) FROM sessions WHERE started >= ?",
                                                {NowMicros() - kMicrosPerDay})));
  status.set_running_sessions(
      TRY(database.QueryInteger("SELECT count(*) FROM sessions WHERE state = 1")));
  // A session knows better than a probe from the daemon, which AppArmor may treat otherwise.
  const auto latest =
      TRY(database.QueryBytes("SELECT body FROM sessions JOIN records ON sequence = first_sequence "
                              "WHERE state != 3 ORDER BY started DESC LIMIT 1"));
  if (latest)
    *status.mutable_guarantees() = TRY(ParseRecordBody(*latest)).event().started().guarantees();
  return {};
}

}  // namespace

Result<int64_t> RecordStatusIfDue(Store& store, Teams& teams, bool if_sessions_ran) {
  const int64_t now = NowMicros();
  v1::RecordBody body;
  v1::MachineStatus& status = *body.mutable_status();
  status.set_version(std::string(kVersion));
  status.set_platform(kIsDarwin ? "darwin" : "linux");
  for (const TeamStanding& standing : TRY(teams.Survey())) {
    v1::MachineStatus::Team& team = *status.add_teams();
    team.set_name(standing.membership.team);
    team.set_error(standing.sync.error.cause);
    if (!standing.set) continue;
    team.set_version(standing.set->version);
    team.set_age_seconds((now - standing.stored.synced_micros) / kMicrosPerSecond);
  }
  int64_t due = 0;
  const auto read_latest = [&](const SqlRow& row) {
    const v1::RecordBody latest = ParseRecordBody(row.Bytes(1)).value_or(v1::RecordBody());
    const bool is_current = VersionsIn(latest.status()) == VersionsIn(status) &&
                            row.Integer(0) <= now && row.Integer(2) == 0 &&
                            !(if_sessions_ran && row.Integer(3) != 0);
    if (is_current) due = row.Integer(0) + kMicrosPerHour;
  };
  TRY(store.Query([&](Database& database) {
    // A receiver that was added since then has none yet.
    return database.ForEach(
        "SELECT time, body, EXISTS (SELECT 1 FROM exports WHERE delivered = 0 AND rejected = 0 AND "
        "cursor >= sequence), "
        "EXISTS (SELECT 1 FROM sessions WHERE started > time) FROM records "
        "WHERE session = '' AND kind = ? AND fold IS NULL ORDER BY sequence DESC LIMIT 1",
        {Stored(RecordKind::kStatus)}, read_latest);
  }));
  if (now < due) return due;
  status.MergeFrom(SurveyMachine());
  const auto append = [&](Database& database) -> Result<> {
    TRY(AddSessions(database, status));
    return AppendOneRecord(database, body);
  };
  TRY(store.Write(append));
  return now + kMicrosPerHour;
}

}  // namespace safehouse
