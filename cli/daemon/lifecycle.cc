#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/ipc/daemon_contract.h"
#include "lib/ipc/daemon_control.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/daemon.pb.h"

namespace safehouse {
namespace {

Result<int> ReportRunningDaemon(const Locations& locations, const Arguments& arguments) {
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  const auto status =
      TRY(daemon.Call<v1::DaemonStatus>("safehouse.v1.Daemon/Status", v1::DaemonStatusRequest()));
  const std::string& state = locations.state_directory;
  if (arguments.Has("json")) {
    PrintLine(JsonObject()
                  .Bool("running", true)
                  .Number("pid", status.pid())
                  .Text("version", status.version())
                  .Text("started", FormatTimestamp(status.started_micros()))
                  .Bool("socket_activated", status.socket_activated())
                  .Text("state_directory", state)
                  .Text("socket", DaemonSocketPath(state))
                  .Text("log", DaemonLogPath(state))
                  .Texts("damaged_databases", status.damaged_databases())
                  .Render());
    return 0;
  }
  PrintLine(
      Cat("safehoused ", Printable(status.version()), " is running (pid ", status.pid(), ")"));
  std::vector<Strings> rows{
      {"  started", FormatTimestamp(status.started_micros()) +
                        (status.socket_activated() ? " by the service manager" : "")},
      {"  socket", Printable(DaemonSocketPath(state))},
      {"  log", Printable(DaemonLogPath(state))}};
  for (const std::string& file : status.damaged_databases()) {
    rows.push_back({"  set aside", Printable(file)});
  }
  Print(FormatColumns(rows));
  return 0;
}

void ReportNoDaemon(const Locations& locations, const Arguments& arguments, std::string_view text) {
  JsonObject json;
  json.Bool("running", false).Null("pid").Text("state_directory", locations.state_directory);
  PrintLine(arguments.Has("json") ? json.Render() : text);
}

Result<int> RunDaemonStart(const Arguments& arguments) {
  return ReportRunningDaemon(TRY(FindLocations()), arguments);
}

Result<int> RunDaemonStop(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  const pid_t pid = TRY(StopDaemon(locations));
  ReportNoDaemon(
      locations, arguments,
      pid == 0 ? "safehoused is not running" : Cat("stopped safehoused (pid ", pid, ")"));
  return 0;
}

Result<int> RunDaemonRestart(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  TRY(StopDaemon(locations));
  return ReportRunningDaemon(locations, arguments);
}

Result<int> RunDaemonStatus(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  TRY(CheckNotConfined(locations));
  if (TRY(RunningDaemon(locations.state_directory)) != 0) {
    return ReportRunningDaemon(locations, arguments);
  }
  ReportNoDaemon(locations, arguments, "safehoused is not running; it starts when it is needed");
  return 1;
}

const CommandRegistration kDaemonStartCommand("daemon start", [] {
  return Command{.name = "daemon start",
                 .summary = "Start the daemon now, as any command that needs it would",
                 .options = {kJsonOption},
                 .examples = {{"safehouse daemon start", "spare the first launch the wait"}},
                 .run = RunDaemonStart};
});

const CommandRegistration kDaemonStopCommand("daemon stop", [] {
  return Command{.name = "daemon stop",
                 .summary = "Stop the daemon",
                 .details = "Running sessions stay confined, and their denials wait on disk.",
                 .options = {kJsonOption},
                 .examples = {{"safehouse daemon stop", "stop it until it is next needed"}},
                 .run = RunDaemonStop};
});

const CommandRegistration kDaemonRestartCommand("daemon restart", [] {
  return Command{.name = "daemon restart",
                 .summary = "Stop the daemon and start it again",
                 .options = {kJsonOption},
                 .examples = {{"safehouse daemon restart", "pick up a change to daemon.toml"}},
                 .run = RunDaemonRestart};
});

const CommandRegistration kDaemonStatusCommand("daemon status", [] {
  return Command{.name = "daemon status",
                 .summary = "Say whether the daemon is running, and where its files are",
                 .details = "Exits with 0 if it is running and with 1 if it is not.",
                 .options = {kJsonOption},
                 .examples = {{"safehouse daemon status --json", "its pid, socket and log"}},
                 .is_group_default = true,
                 .run = RunDaemonStatus};
});

}  // namespace
}  // namespace safehouse
