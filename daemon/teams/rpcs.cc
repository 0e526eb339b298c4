#include "daemon/teams/rpcs.h"

#include "daemon/audit/notes.h"
#include "daemon/teams/exporter.h"
#include "lib/compiler/statement_text.h"

namespace safehouse {
namespace {

Result<v1::TeamStatus> StatusOf(Database& database, const TeamStanding& team, bool with_set) {
  v1::TeamStatus status;
  status.set_name(team.membership.team);
  status.set_source(team.membership.source);
  status.set_enrolment(team.membership.enrolment);
  status.set_key_id((team.set ? team.stored.trust.key : team.membership.key).IdText());
  status.set_next_sync_micros(team.sync.next_micros);
  if (!team.sync.error.cause.empty()) {
    status.mutable_error()->set_text(team.sync.error.cause);
    status.mutable_error()->set_fix(team.sync.error.fix);
  }
  if (with_set) *status.mutable_set() = TRY(ReadStoredFiles(database, team.membership));
  if (!team.set) return status;
  status.set_version(team.set->version);
  status.set_synced_micros(team.stored.synced_micros);
  status.set_expires_micros(team.ExpiryMicros());
  status.set_repositories(static_cast<int32_t>(team.set->repositories.size()));
  for (const Statement& statement : team.set->locked.statements) {
    status.add_locked(DescribeStatement(statement));
  }
  for (const auto& named : team.set->named) status.add_policies(named.first);
  *status.mutable_audit_export() = TRY(ReadExportStatus(database, team.membership.team));
  return status;
}

Result<v1::ListTeamsResponse> ListTeams(Store& store, Teams& teams, bool with_sets) {
  const std::vector<TeamStanding> standings = TRY(teams.Survey());
  return store.Query([&](Database& database) -> Result<v1::ListTeamsResponse> {
    v1::ListTeamsResponse response;
    for (const TeamStanding& team : standings) {
      *response.add_teams() = TRY(StatusOf(database, team, with_sets));
    }
    *response.mutable_own_export() = TRY(ReadExportStatus(database, ""));
    return response;
  });
}

Result<v1::TeamStatus> StatusByName(Store& store, Teams& teams, const std::string& name) {
  const v1::ListTeamsResponse listed = TRY(ListTeams(store, teams, false));
  for (const v1::TeamStatus& status : listed.teams()) {
    if (status.name() == name) return status;
  }
  return Fail(Cat("you are in no team called `", name, "`"), "`safehouse team status` lists yours");
}

Result<v1::TeamStatus> SubmitSet(Store& store, Teams& teams, const v1::SubmitSetRequest& request) {
  Result<v1::FetchedSet> fetched = request.set();
  if (request.has_failure()) fetched = Fail(request.failure().text(), request.failure().fix());
  TRY(teams.Conclude(request.team(), fetched));
  return StatusByName(store, teams, request.team());
}

Result<v1::ExportStatus> SetOwnExport(Store& store, const v1::SetExportRequest& request) {
  std::optional<ExportTarget> target;
  if (!request.endpoint().empty()) {
    target = {request.endpoint(), {request.headers().begin(), request.headers().end()}};
    TRY(CheckExportTarget(*target));
  }
  const auto change = [&](Database& database) -> Result<> {
    TRY(SetExportTarget(database, "", target));
    return AppendAuditNote(database, {"audit.forward", target ? target->endpoint : "off", ""});
  };
  TRY(store.Write(change));
  return store.Query([](Database& database) { return ReadExportStatus(database, ""); });
}

}  // namespace

void AddTeamRpcs(const DaemonContext& context, Teams& teams) {
  Store& store = context.store;
  RpcTable& rpcs = context.rpcs;
  rpcs.Unary<v1::JoinTeamRequest>("safehouse.v1.Teams/Join", [&](const auto& request) {
    return teams.Join(request).and_then(
        [&](const std::string& name) { return StatusByName(store, teams, name); });
  });
  rpcs.Unary<v1::SubmitSetRequest>("safehouse.v1.Teams/Submit", [&](const auto& request) {
    return SubmitSet(store, teams, request);
  });
  rpcs.Unary<v1::ListTeamsRequest>("safehouse.v1.Teams/List", [&](const auto& request) {
    return ListTeams(store, teams, request.with_sets());
  });
  rpcs.Unary<v1::LeaveTeamRequest>("safehouse.v1.Teams/Leave", [&](const auto& request) {
    return teams.Leave(request.team()).map([] { return v1::LeaveTeamResponse(); });
  });
  rpcs.Unary<v1::SetExportRequest>("safehouse.v1.Teams/SetExport", [&](const auto& request) {
    return SetOwnExport(store, request);
  });
}

}  // namespace safehouse
