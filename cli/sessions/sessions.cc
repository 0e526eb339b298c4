#include <chrono>
#include <future>
#include <thread>

#include "cli/common/presentation.h"
#include "cli/common/query_options.h"
#include "cli/common/session_calls.h"
#include "cli/sessions/session_report.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/spool.h"
#include "lib/ipc/warden_control.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/session_processes.h"

namespace safehouse {
namespace {

std::string DenialsCell(const v1::SessionSummary::Listed& listed) {
  return Cat(listed.refusals(), listed.more() ? "+" : "",
             listed.changes() == 0 ? "" : Cat(", ", listed.changes(), " to review"));
}

std::string FormatSessionTable(const v1::SessionList& list, const std::string& home) {
  constexpr size_t kWidthOfFixedColumns = 54;
  constexpr size_t kWidestCommand = 100;
  const size_t width = TerminalWidth();
  const size_t room = width == 0 ? 0 : (std::max<size_t>(width, 80) - kWidthOfFixedColumns) / 2;
  // A prompt or a script can run to pages. `sessions show` has the whole command.
  const size_t command_room = room == 0 ? kWidestCommand : room;
  std::vector<Strings> rows{{"ID", "STATE", "STARTED", "DENIALS", "WORKDIR", "COMMAND"}};
  for (const v1::SessionSummary& summary : list.sessions()) {
    const std::string& workdir = summary.started().workdir();
    rows.push_back({Printable(summary.started().id()), std::string(StateName(summary.state())),
                    ShortTime(summary.started_micros()), DenialsCell(summary.listed()),
                    workdir.empty() ? "-" : Elided(Printable(AbbreviateHome(workdir, home)), room),
                    Elided(CommandLineOf(summary), command_room)});
  }
  return FormatColumns(rows);
}

Result<int> RunSessionsList(const Arguments& arguments) {
  v1::ListSessionsRequest request;
  request.set_limit(TRY(LimitOf(arguments)));
  request.set_count_listed(true);
  request.set_only_running(arguments.Has("running"));
  request.set_since_micros(TRY(SinceOf(arguments)));
  request.set_until_micros(TRY(UntilOf(arguments)));
  request.set_directory(TRY(DirectoryOf(arguments)));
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
  const v1::SessionRef session =
      ReferTo(arguments.operands.empty() ? "last" : arguments.operands[0]);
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
void AskWardenToStop(const Locations& locations, const std::string& id, int grace_seconds) {
  const Result<UniqueFd> spool = OpenFile(SpoolPath(locations.state_directory, id), O_RDONLY);
  v1::ControlRequest request;
  request.set_stop_grace_millis(static_cast<uint32_t>(grace_seconds) * 1000);
  const Result<> asked = AskWarden(locations.state_directory, id, request, 3);
  // A warden may end before it has answered.
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(asked ? grace_seconds + 10 : 1);
  while (spool && SpoolHasWriter(spool->get()) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// False if nothing was left to stop.
Result<bool> StopSession(const Locations& locations, const std::string& id, bool is_running,
                         int grace) {
  if (is_running) AskWardenToStop(locations, id, grace);
  // Processes are left only if the warden and its watchdog have both failed.
  const SessionProcesses left(id);
  const bool stopped = is_running || left.Signal(0) != 0;
  if (!stopped || left.KillAll()) return stopped;
  return Fail(Cat("session ", id, " has processes that do not end"),
              "look for one that is waiting on a disk or a network mount");
}

Result<int> RunSessionsStop(const Arguments& arguments) {
  const int64_t grace = ParseInteger(arguments.Last("grace").value_or("3")).value_or(-1);
  if (grace < 0 || grace > 3600) return Fail("--grace is no time", "write seconds, from 0 to 3600");
  if (arguments.Has("all") != arguments.operands.empty()) {
    return Fail("name one session, or pass --all", "usage: safehouse sessions stop ID|last|--all");
  }
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  // All at once, so that each has its grace in the same seconds.
  std::vector<std::pair<std::string, std::future<Result<bool>>>> stops;
  const auto stop = [&](const std::string& id, bool is_running) {
    stops.emplace_back(id, std::async(std::launch::async, StopSession, locations, id, is_running,
                                      static_cast<int>(grace)));
  };
  if (arguments.Has("all")) {
    v1::ListSessionsRequest request;
    request.set_only_running(true);
    const auto list = TRY(daemon.Call<v1::SessionList>("safehouse.v1.Sessions/List", request));
    for (const v1::SessionSummary& summary : list.sessions()) stop(summary.started().id(), true);
    if (stops.empty() && !arguments.Has("json")) PrintLine("No session is running.");
  } else {
    const v1::SessionPolicy session = TRY(FetchSessionPolicy(daemon, arguments.operands[0]));
    stop(session.id(), session.running());
  }
  Result<int> status = 0;
  for (auto& [id, outcome] : stops) {
    const Result<bool> stopped = outcome.get();
    if (!stopped) {
      status = Failure(stopped.error());
      continue;
    }
    Report(arguments, JsonObject().Text("id", id).Bool("stopped", *stopped),
           Cat("session ", Printable(id), *stopped ? " has been stopped" : " is not running"));
  }
  return status;
}

const CommandHandler kSessionsListCommand("sessions list", RunSessionsList);
const CommandHandler kSessionsShowCommand("sessions show", RunSessionsShow);
const CommandHandler kSessionsStopCommand("sessions stop", RunSessionsStop);

}  // namespace
}  // namespace safehouse
