#include <chrono>
#include <thread>

#include "cli/common/presentation.h"
#include "cli/common/query_options.h"
#include "cli/common/session_calls.h"
#include "cli/sessions/session_report.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/spool.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

std::string FormatSessionTable(const v1::SessionList& list, const std::string& home) {
  constexpr size_t kWidthOfFixedColumns = 54;
  const size_t width = TerminalWidth();
  const size_t room = width == 0 ? 0 : (std::max<size_t>(width, 80) - kWidthOfFixedColumns) / 2;
  std::vector<Strings> rows{{"ID", "STATE", "STARTED", "DENIALS", "WORKDIR", "COMMAND"}};
  for (const v1::SessionSummary& summary : list.sessions()) {
    const std::string& workdir = summary.started().workdir();
    rows.push_back({Printable(summary.started().id()), std::string(StateName(summary.state())),
                    ShortTime(summary.started_micros()), Cat(summary.denials()),
                    workdir.empty() ? "-" : Elided(Printable(AbbreviateHome(workdir, home)), room),
                    Elided(CommandLineOf(summary), room)});
  }
  return FormatColumns(rows);
}

Result<int> RunSessionsList(const Arguments& arguments) {
  v1::ListSessionsRequest request;
  request.set_limit(TRY(LimitOf(arguments)));
  request.set_only_running(arguments.Has("running"));
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  const auto list = TRY(daemon.Call<v1::SessionList>("safehouse.v1.Sessions/List", request));
  if (arguments.Has("json")) {
    for (const v1::SessionSummary& summary : list.sessions())
      PrintLine(SessionToJson(summary).Render());
  } else {
    Print(list.sessions().empty() ? "No sessions.\n" : FormatSessionTable(list, locations.home));
  }
  for (const v1::Notice& warning : list.warnings()) PrintWarning(warning.text(), warning.fix());
  if (list.more() && !arguments.Has("limit")) {
    PrintWarning("older sessions are left out", "--limit 0 shows all");
  }
  return 0;
}

Result<int> RunSessionsShow(const Arguments& arguments) {
  v1::SessionRef session;
  session.set_id(arguments.operands.empty() ? "last" : arguments.operands[0]);
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const auto details = TRY(daemon.Call<v1::SessionDetails>("safehouse.v1.Sessions/Show", session));
  const bool everything = arguments.Has("all");
  v1::DenialQuery query;
  query.set_session(details.summary().started().id());
  query.set_include_quiet(everything);
  query.set_limit(everything || arguments.Has("json") ? 0 : 20);
  const v1::DenialBatch denials = TRY(FetchDenials(daemon, query));
  Print(arguments.Has("json") ? SessionDetailsToJson(details, denials).Render() + "\n"
                              : FormatSessionDetails(details, denials, everything));
  for (const v1::Notice& warning : denials.warnings()) PrintWarning(warning.text(), warning.fix());
  return 0;
}

// The warden outlives every process of its session, and holds the spool's lock until it goes.
Result<> StopSession(const Locations& locations, const std::string& id, int grace_seconds) {
  const Result<UniqueFd> spool = OpenFile(SpoolPath(locations.state_directory, id), O_RDONLY);
  const auto is_running = [&] { return spool && SpoolHasWriter(spool->get()); };
  v1::ControlRequest request;
  request.set_stop_grace_millis(static_cast<uint32_t>(grace_seconds) * 1000);
  const Result<> asked = AskWarden(locations, id, request, grace_seconds + 10);
  // A warden may end before it has answered.
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(asked ? grace_seconds + 10 : 1);
  while (is_running() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (!is_running()) return {};
  TRY(asked);
  return Fail(Cat("session ", id, " has processes that do not end"),
              "look for one that is waiting on a disk or a network mount");
}

Result<int> RunSessionsStop(const Arguments& arguments) {
  const int64_t grace = ParseInteger(arguments.Last("grace").value_or("3")).value_or(-1);
  if (grace < 0 || grace > 3600) return Fail("--grace is no time", "write seconds, from 0 to 3600");
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  const v1::SessionPolicy session = TRY(FetchSessionPolicy(daemon, arguments.operands[0]));
  if (session.running()) TRY(StopSession(locations, session.id(), static_cast<int>(grace)));
  PrintLine(arguments.Has("json")
                ? JsonObject().Text("id", session.id()).Bool("stopped", session.running()).Render()
                : Cat("session ", Printable(session.id()),
                      session.running() ? " has been stopped" : " is not running"));
  return 0;
}

const CommandRegistration kSessionsListCommand("sessions list", [] {
  return Command{
      .name = "sessions list",
      .summary = "List running and past sessions",
      .details = "A session is `lost` if its warden was killed, and `failed` if it never began.",
      .options = {{"running", "", "Only those that are running"},
                  {"limit", "N",
                   "The latest N past ones; 0 for all (default: 20, with --json 1000)"},
                  kJsonOption},
      .examples = {{"safehouse sessions --running", "which agents are at work"}},
      .is_group_default = true,
      .run = RunSessionsList};
});

const CommandRegistration kSessionsShowCommand("sessions show", [] {
  return Command{
      .name = "sessions show",
      .operands = "[ID|last]",
      .summary = "Show a session's command, policy, guarantees, programs and denials",
      .options = {{"all", "", "Add the built-in rules, older denials and routine probes"},
                  kJsonOption},
      .examples = {{"safehouse sessions show last", "what the last run could do, and tried"},
                   {"safehouse sessions show 3f9a --all", "the start of an id is enough"}},
      .max_operands = 1,
      .run = RunSessionsShow};
});

const CommandRegistration kSessionsStopCommand("sessions stop", [] {
  return Command{
      .name = "sessions stop",
      .operands = "ID|last",
      .summary = "End every process of a session",
      .options = {{"grace", "SECONDS", "Time between SIGTERM and SIGKILL (default: 3)"},
                  kJsonOption},
      .examples = {{"safehouse sessions stop last", "end the agent and all that it started"}},
      .min_operands = 1,
      .max_operands = 1,
      .run = RunSessionsStop};
});

}  // namespace
}  // namespace safehouse
