#include "cli/secret/secrets.h"
#include "cli/team/presentation.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/ipc/policy_helper.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {
namespace {

constexpr int kFetchSeconds = 120;

// Here and not in the daemon, so that git has the user's environment and terminal.
Result<v1::FetchedSet> FetchAsUser(const Locations& locations, const v1::FetchedSet& previous,
                                   const std::string& ca_file = {}) {
  v1::FetchRequest request;
  request.set_ca_file(ca_file);
  *request.mutable_previous() = previous;
  request.set_timeout_seconds(kFetchSeconds);
  request.set_may_prompt(isatty(STDIN_FILENO) != 0);
  request.set_scratch_directory(JoinPath(locations.state_directory, "team-fetches"));
  return CallPolicyHelper<v1::FetchedSet>("fetch", request, 2 * kFetchSeconds);
}

Result<v1::ListTeamsResponse> ListOwnTeams(DaemonClient& daemon, bool with_sets) {
  v1::ListTeamsRequest request;
  request.set_with_sets(with_sets);
  return daemon.Call<v1::ListTeamsResponse>("safehouse.v1.Teams/List", request);
}

Result<int> RunTeamJoin(const Arguments& arguments) {
  const std::optional<std::string> key = arguments.Last("key");
  if (!key) return Fail("joining needs the team's public key", "add --key KEY.pub");
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  v1::JoinTeamRequest request;
  const bool is_key_itself = key->starts_with("RW") && !Contains(*key, '.') && FileType(*key) == 0;
  request.set_public_key(is_key_itself ? *key : TRY(ReadFile(ExpandHome(*key, locations.home))));
  const std::string source = ExpandHome(arguments.operands[0], locations.home);
  v1::FetchedSet wanted;
  wanted.set_source(FileType(source) != 0 || !Contains(source, ':') ? TRY(RealPath(source))
                                                                    : source);
  *request.mutable_set() = TRY(FetchAsUser(locations, wanted));
  const auto team = TRY(Explained(daemon.Call<v1::TeamStatus>("safehouse.v1.Teams/Join", request),
                                  "the set was refused"));
  return Report(arguments, TeamAsJson(team), "joined " + DescribeTeam(team, 12));
}

Result<v1::TeamStatus> SyncOneTeam(DaemonClient& daemon, const Locations& locations,
                                   const v1::TeamStatus& team) {
  v1::SubmitSetRequest request;
  request.set_team(team.name());
  if (Result<v1::FetchedSet> fetched = FetchAsUser(locations, team.set(), team.ca_file())) {
    *request.mutable_set() = std::move(*fetched);
  } else {
    request.mutable_failure()->set_text(fetched.error().cause);
    request.mutable_failure()->set_fix(fetched.error().fix);
  }
  return daemon.Call<v1::TeamStatus>("safehouse.v1.Teams/Submit", request);
}

void ReportSync(const Locations& locations, const v1::TeamStatus& before,
                const v1::TeamStatus& after) {
  const bool is_same = after.version() == before.version();
  PrintLine(Cat(after.name(), ": version ", after.version(),
                is_same ? ", as before" : " is now in force"));
  for (const v1::TeamSecret& secret : after.secrets()) {
    const std::string command = WhatSecretNeeds(SecretStore(locations), secret);
    if (!command.empty())
      PrintLine(Cat("  to take up its secret ", secret.binding().name(), ", run: ", command));
  }
  if (after.key_id() != before.key_id()) PrintLine(Cat("  its key is now ", after.key_id()));
  if (after.audit_export().endpoint() != before.audit_export().endpoint() ||
      after.audit_export().sends_detail() != before.audit_export().sends_detail()) {
    Print(FormatColumns(ExportRows(after.audit_export())));
  }
}

Result<int> RunTeamSync(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  const v1::ListTeamsResponse listed = TRY(ListOwnTeams(daemon, true));
  int status = 0;
  bool found = false;
  for (v1::TeamStatus team : listed.teams()) {
    if (!arguments.operands.empty() && team.name() != arguments.operands[0]) continue;
    found = true;
    const Result<v1::TeamStatus> synced = SyncOneTeam(daemon, locations, team);
    if (!synced) {
      status = kExitOwnFailure;
      team.mutable_error()->set_text(synced.error().cause);
      PrintError(
          {Cat("team ", team.name(), " was not synced: ", synced.error().cause,
               team.version() == 0 ? "" : Cat("; version ", team.version(), " stays in force")),
           synced.error().fix});
    }
    if (arguments.Has("json")) {
      PrintLine(TeamAsJson(synced ? *synced : team).Render());
    } else if (synced) {
      ReportSync(locations, team, *synced);
    }
  }
  if (!found && !arguments.operands.empty()) {
    return Fail(Cat("you are in no team called `", arguments.operands[0], "`"),
                "`safehouse team status` lists yours");
  }
  if (!found && !arguments.Has("json")) PrintLine("you are in no team");
  return status;
}

Result<int> RunTeamStatus(const Arguments& arguments) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const v1::ListTeamsResponse listed = TRY(ListOwnTeams(daemon, false));
  const bool exports = !listed.own_export().endpoint().empty();
  if (arguments.Has("json")) {
    for (const v1::TeamStatus& team : listed.teams()) PrintLine(TeamAsJson(team).Render());
    if (exports) PrintLine(ExportAsJson(listed.own_export()).Render());
    return 0;
  }
  Strings parts;
  for (const v1::TeamStatus& team : listed.teams()) parts.push_back(DescribeTeam(team));
  if (parts.empty()) {
    parts.push_back(
        Cat("you are in no team", exports ? "" : ", and no record leaves this machine", "\n"));
  }
  if (exports) {
    parts.push_back(Cat(Styled(Style::kBold, "your own export"), "\n",
                        FormatColumns(ExportRows(listed.own_export()))));
  }
  Print(Join(parts, "\n"));
  return 0;
}

void WarnOfWhatIsNeverSent(const v1::ExportStatus& status) {
  if (UndeliveredIn(status) == 0) return;
  PrintWarning(DescribeUndelivered(status).cause,
               "they are no longer sent, and `safehouse audit export` still has them");
}

Result<int> RunTeamLeave(const Arguments& arguments) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  v1::LeaveTeamRequest request;
  request.set_team(Printable(arguments.operands[0]));
  const auto left = TRY(daemon.Call<v1::LeaveTeamResponse>("safehouse.v1.Teams/Leave", request));
  WarnOfWhatIsNeverSent(left.audit_export());
  return Report(arguments,
                JsonObject()
                    .Text("name", request.team())
                    .Bool("left", true)
                    .Number("undelivered", UndeliveredIn(left.audit_export())),
                Cat("left team ", request.team()));
}

Result<int> RunTeamExport(const Arguments& arguments) {
  v1::SetExportRequest request;
  request.set_sends_detail(arguments.Has("detail"));
  if (const auto file = arguments.Last("ca-file")) request.set_authorities(TRY(ReadFile(*file)));
  if (arguments.operands[0] != "off") request.set_endpoint(Printable(arguments.operands[0]));
  for (const std::string& header : arguments.All("header")) {
    const size_t split = header.find_first_of("=:");
    if (split == std::string::npos) return Fail("--header has no value", "write NAME=VALUE");
    (*request.mutable_headers())[header.substr(0, split)] = Trim(header.substr(split + 1));
  }
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const auto status = TRY(daemon.Call<v1::ExportStatus>("safehouse.v1.Teams/SetExport", request));
  if (status.endpoint().empty()) WarnOfWhatIsNeverSent(status);
  return Report(arguments, ExportAsJson(status),
                "your own export\n" + FormatColumns(ExportRows(status)));
}

const CommandHandler kTeamJoinCommand("team join", RunTeamJoin);
const CommandHandler kTeamSyncCommand("team sync", RunTeamSync);
const CommandHandler kTeamStatusCommand("team status", RunTeamStatus);
const CommandHandler kTeamLeaveCommand("team leave", RunTeamLeave);
const CommandHandler kTeamExportCommand("team export", RunTeamExport);

}  // namespace
}  // namespace safehouse
