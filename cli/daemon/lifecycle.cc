#include "cli/common/delivery.h"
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
  JsonObject json;
  json.Bool("running", true).Number("pid", status.pid()).Text("version", status.version());
  json.Text("started", FormatTimestamp(status.started_micros()));
  json.Bool("socket_activated", status.socket_activated()).Text("state_directory", state);
  json.Text("socket", DaemonSocketPath(state)).Text("log", DaemonLogPath(state));
  json.Texts("damaged_databases", status.damaged_databases());
  std::vector<Strings> rows{
      {"  started", FormatTimestamp(status.started_micros()) +
                        (status.socket_activated() ? " by the service manager" : "")},
      {"  socket", Printable(DaemonSocketPath(state))},
      {"  log", Printable(DaemonLogPath(state))}};
  for (const std::string& file : status.damaged_databases()) {
    rows.push_back({"  set aside", Printable(file)});
  }
  return Report(arguments, json,
                Cat("safehoused ", Printable(status.version()), " is running (pid ", status.pid(),
                    ")\n", FormatColumns(rows)));
}

int ReportNoDaemon(const Locations& locations, const Arguments& arguments, std::string_view text,
                   JsonObject json = {}) {
  json.Bool("running", false).Null("pid").Text("state_directory", locations.state_directory);
  return Report(arguments, json, text);
}

Result<int> RunDaemonStart(const Arguments& arguments) {
  return ReportRunningDaemon(TRY(FindLocations()), arguments);
}

// A daemon that does not answer must still be stopped, so a failure only counts as nothing known.
int64_t DeliverBeforeStop(const Locations& locations) {
  constexpr uint32_t kSeconds = 5;
  if (!CheckNotConfined(locations) || RunningDaemon(locations.state_directory).value_or(0) == 0)
    return 0;
  const auto flushed = DaemonClient::Connect(locations).and_then(
      [](DaemonClient daemon) { return FlushRecords(daemon, kSeconds); });
  if (!flushed) return 0;
  int64_t undelivered = 0;
  for (const v1::ExportStatus& status : flushed->exports()) {
    undelivered += UndeliveredIn(status);
    if (UndeliveredIn(status) == 0) continue;
    PrintWarning(DescribeUndelivered(status).cause, "`safehouse audit flush` tries again");
  }
  return undelivered;
}

Result<int> RunDaemonStop(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  const int64_t undelivered = DeliverBeforeStop(locations);
  const pid_t pid = TRY(StopDaemon(locations));
  return ReportNoDaemon(
      locations, arguments,
      pid == 0 ? "safehoused is not running" : Cat("stopped safehoused (pid ", pid, ")"),
      JsonObject().Number("undelivered", undelivered));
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

const CommandHandler kDaemonStartCommand("daemon start", RunDaemonStart);
const CommandHandler kDaemonStopCommand("daemon stop", RunDaemonStop);
const CommandHandler kDaemonRestartCommand("daemon restart", RunDaemonRestart);
const CommandHandler kDaemonStatusCommand("daemon status", RunDaemonStatus);

}  // namespace
}  // namespace safehouse
