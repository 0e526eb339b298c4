#include "daemon/teams/export_targets.h"

#include <algorithm>

#include "daemon/audit/chain.h"
#include "daemon/teams/otlp_logs.h"
#include "lib/base/clock.h"

namespace safehouse {
namespace {

std::map<std::string, std::string> SplitHeaders(std::string_view lines) {
  std::map<std::string, std::string> headers;
  for (const std::string& line : SplitList(lines, '\n')) {
    const size_t colon = line.find(':');
    headers[line.substr(0, colon)] = Trim(std::string_view(line).substr(colon + 1));
  }
  return headers;
}

Result<v1::ExportStatus> ReadStatusAt(Database& database, std::string_view team, int64_t head,
                                      bool only_unreported) {
  v1::ExportStatus status;
  const auto read = [&](const SqlRow& row) {
    status.set_endpoint(OtlpLogsUrl(row.Bytes(0)));
    for (const auto& header : SplitHeaders(row.Bytes(1))) status.add_header_names(header.first);
    status.set_waiting(std::max<int64_t>(head - row.Integer(2), 0));
    status.set_delivered_micros(row.Integer(3));
    status.set_sends_detail(row.Integer(4) != 0);
    status.set_error(std::string(row.Bytes(5)));
    status.set_fix(std::string(row.Bytes(6)));
    status.set_rejected(row.Integer(7) - (only_unreported ? row.Integer(8) : 0));
    if (status.rejected() == 0 || !status.error().empty()) return;
    status.set_error(std::string(row.Bytes(9)));
    status.set_fix("mend the receiver; `safehouse audit export` still has those records");
  };
  TRY(database.ForEach(
      "SELECT endpoint, headers, cursor, delivered, sends_detail, error, fix, rejected, reported, "
      "rejection FROM exports WHERE team = ?",
      {team}, read));
  return status;
}

}  // namespace

Result<> SetExportTarget(Database& database, std::string_view team,
                         const std::optional<ExportTarget>& target) {
  if (!target) return database.Execute("DELETE FROM exports WHERE team = ?", {team});
  std::string headers;
  for (const auto& [name, value] : target->headers) headers += Cat(name, ": ", value, "\n");
  const int64_t head = TRY(HeadSequence(database));
  return database.Execute(
      "INSERT INTO exports (team, cursor, endpoint, headers, sends_detail, ca_file, authorities) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (team) DO UPDATE "
      "SET endpoint = ?3, headers = ?4, sends_detail = ?5, ca_file = ?6, authorities = ?7",
      {team, head, target->endpoint, headers, int64_t{target->sends_detail}, target->ca_file,
       target->authorities});
}

Result<std::vector<Receiver>> ListReceivers(Database& database) {
  std::vector<Receiver> receivers;
  const auto read = [&](const SqlRow& row) {
    receivers.push_back({Cat(row.Bytes(0)),
                         {Cat(row.Bytes(1)), SplitHeaders(row.Bytes(2)), row.Integer(3) != 0,
                          Cat(row.Bytes(4)), Cat(row.Bytes(5))},
                         row.Integer(6)});
  };
  TRY(database.ForEach(
      "SELECT team, endpoint, headers, sends_detail, ca_file, authorities, cursor FROM exports", {},
      read));
  return receivers;
}

Result<v1::ExportStatus> ReadExportStatus(Database& database, std::string_view team) {
  const int64_t head = TRY(HeadSequence(database));
  return ReadStatusAt(database, team, head, /*only_unreported=*/false);
}

Result<v1::ExportStatus> ReportExportStatus(Database& database, std::string_view team,
                                            int64_t head) {
  v1::ExportStatus status = TRY(ReadStatusAt(database, team, head, /*only_unreported=*/true));
  TRY(database.Execute("UPDATE exports SET reported = rejected WHERE team = ?", {team}));
  return status;
}

Result<> AdvanceExport(Database& database, std::string_view team, int64_t sequence,
                       int64_t rejected, std::string_view why) {
  return database.Execute(
      "UPDATE exports SET cursor = max(cursor, ?1), delivered = iif(?3 = 0, ?2, delivered), error "
      "= '', fix = '', "
      "rejected = rejected + ?3, rejection = iif(?3 = 0, rejection, ?4) WHERE team = ?5",
      {sequence, NowMicros(), rejected, why, team});
}

Result<> RecordExportFailure(Database& database, std::string_view team, const Error& error) {
  return database.Execute("UPDATE exports SET error = ?, fix = ? WHERE team = ?",
                          {error.cause, error.fix, team});
}

}  // namespace safehouse
