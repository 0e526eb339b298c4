#include <thread>

#include "daemon/audit/chain.h"
#include "daemon/server/rpc_service.h"
#include "daemon/teams/account.h"
#include "daemon/teams/exporter.h"
#include "daemon/teams/teams.h"
#include "lib/base/clock.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/statement_text.h"
#include "safehouse/v1/teams.grpc.pb.h"

namespace safehouse {
namespace {

constexpr int64_t kDefaultFlushSeconds = 30;
constexpr int64_t kPartingSeconds = 5;

v1::TeamStatus::Exception StatusOf(const ExceptionRules& rules) {
  v1::TeamStatus::Exception exception;
  exception.set_why(rules.why);
  exception.set_last_day(rules.LastDayText());
  exception.set_expired(rules.last_day < NowMicros() / kMicrosPerDay);
  exception.mutable_remotes()->Assign(rules.remotes.begin(), rules.remotes.end());
  exception.mutable_users()->Assign(rules.users.begin(), rules.users.end());
  for (const Statement& statement : rules.widens.statements)
    exception.add_widens(DescribeStatement(statement));
  return exception;
}

Result<v1::TeamStatus> StatusOf(Database& database, const TeamStanding& team, bool with_set) {
  v1::TeamStatus status;
  status.set_name(team.membership.team);
  status.set_source(team.membership.source);
  status.set_enrolment(team.membership.enrolment);
  status.set_ca_file(team.membership.ca_file);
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
  for (const Statement& statement : team.set->trial.statements)
    status.add_trial(DescribeStatement(statement));
  for (const ExceptionRules& exception : team.set->exceptions) {
    if (exception.IsFor(OwnAccount().name)) *status.add_exceptions() = StatusOf(exception);
  }
  status.mutable_secrets()->Add(team.set->secrets.begin(), team.set->secrets.end());
  status.set_min_safehouse(team.set->min_safehouse);
  for (const auto& named : team.set->named) status.add_policies(named.first);
  *status.mutable_audit_export() = TRY(ReadExportStatus(database, team.membership.team));
  return status;
}

class TeamService final : public RpcService<v1::Teams> {
 public:
  explicit TeamService(const DaemonContext& context)
      : RpcService(context), exporter_(context.exporter) {}

 private:
  UNARY_RPC(Join, JoinTeamRequest, TeamStatus) { return StatusByName(TRY(teams_.Join(request))); }

  UNARY_RPC(Submit, SubmitSetRequest, TeamStatus) {
    Result<v1::FetchedSet> fetched = request.set();
    if (request.has_failure()) fetched = Fail(request.failure().text(), request.failure().fix());
    TRY(teams_.Conclude(request.team(), fetched));
    return StatusByName(request.team());
  }

  UNARY_RPC(List, ListTeamsRequest, ListTeamsResponse) {
    log_.CatchUp();
    const std::vector<TeamStanding> standings = TRY(teams_.Survey());
    return store_.Query([&](Database& database) -> Result<v1::ListTeamsResponse> {
      v1::ListTeamsResponse response;
      for (const TeamStanding& team : standings) {
        *response.add_teams() = TRY(StatusOf(database, team, request.with_sets()));
      }
      *response.mutable_own_export() = TRY(ReadExportStatus(database, ""));
      return response;
    });
  }

  UNARY_RPC(Leave, LeaveTeamRequest, LeaveTeamResponse) {
    v1::LeaveTeamResponse response;
    TRY(teams_.Leave(request.team(),
                     [&] { *response.mutable_audit_export() = Part(request.team()); }));
    return response;
  }

  UNARY_RPC(Flush, FlushRequest, FlushResponse) {
    return exporter_.Flush(request.timeout_seconds() == 0 ? kDefaultFlushSeconds
                                                          : request.timeout_seconds());
  }

  UNARY_RPC(SetExport, SetExportRequest, ExportStatus) {
    std::optional<ExportTarget> target;
    if (!request.endpoint().empty()) {
      target = {request.endpoint(),
                {request.headers().begin(), request.headers().end()},
                request.sends_detail(),
                "",
                request.authorities()};
      TRY(CheckExportTarget(*target));
    }
    v1::ExportStatus parted = target ? v1::ExportStatus() : Part("");
    const auto change = [&](Database& database) -> Result<> {
      TRY(SetExportTarget(database, "", target));
      return AppendAuditNote(database, {"audit.forward", target ? target->endpoint : "off",
                                        request.sends_detail() ? "with detail" : ""});
    };
    TRY(store_.Write(change));
    if (target) return store_.Query(ReadExportStatus, "");
    parted.clear_endpoint();
    return parted;
  }

  // Gives a receiver its last records, and says how many it will never get.
  v1::ExportStatus Part(const std::string& team) {
    const Result<v1::FlushResponse> flushed = exporter_.Flush(kPartingSeconds, team);
    return flushed && !flushed->exports().empty() ? flushed->exports(0) : v1::ExportStatus();
  }

  Result<v1::TeamStatus> StatusByName(const std::string& name) {
    const v1::ListTeamsResponse listed = TRY(AnswerList({}));
    for (const v1::TeamStatus& status : listed.teams()) {
      if (status.name() == name) return status;
    }
    return Fail(Cat("you are in no team called `", name, "`"),
                "`safehouse team status` lists yours");
  }

  Exporter& exporter_;
};

}  // namespace

void StartTeamService(const DaemonContext& context) {
  context.server.Add<TeamService>(context);
  std::thread([&teams = context.teams] {
    (void)Catalogue::Get();  // while the server starts; the first launch reports any error
    teams.SyncForever();
  }).detach();
  context.exporter.Start();
}

}  // namespace safehouse
