#include <csignal>
#include <cstdlib>

#include "daemon/audit/audit_log.h"
#include "daemon/seatbelt_log/follower.h"
#include "daemon/server/instance.h"
#include "daemon/server/log.h"
#include "daemon/services.h"
#include "daemon/teams/exporter.h"
#include "daemon/teams/teams.h"
#include "lib/base/files.h"
#include "lib/base/heap.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_contract.h"
#include "lib/ipc/version.h"

namespace safehouse {
namespace {

constexpr std::string_view kDaemonUsage =
    "Usage: safehoused [--version]\n\n"
    "Safehouse's per-user daemon, run in the foreground. `safehouse` starts it when it is needed;\n"
    "see `safehouse daemon --help`.\n";

// The client that started us reads these lines.
void ReportAtStart(const Error& error) {
  LogError(error);
  std::string text = Cat("safehoused: ", Printable(error.cause), "\n");
  if (!error.fix.empty()) text += Cat("  fix: ", Printable(error.fix), "\n");
  (void)WriteAll(STDERR_FILENO, text);
}

void PrepareDaemonProcess() {
  umask(077);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  signal(SIGALRM, SIG_DFL);
  RaiseDescriptorLimit(8192);
  UseOneHeap();
}

// Closing the client's pipes tells it that we are ready. What libraries print goes to the log.
void LeaveStartingClient(const std::string& log_path) {
  const Result<UniqueFd> log = OpenFile(log_path, O_WRONLY | O_APPEND);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) dup2(log ? log->get() : STDIN_FILENO, fd);
}

Result<std::unique_ptr<Store>> OpenStoreAndReport(const std::string& state_directory) {
  std::unique_ptr<Store> store = TRY(Store::Open(state_directory));
  if (!store->just_set_aside().empty()) {
    ReportAtStart({Cat("the database was damaged; it is kept as ", store->just_set_aside(),
                       " and a new one has been started"),
                   "approve project policies again, and check `safehouse team status`"});
  }
  store->OnDamage([] { kill(getpid(), SIGTERM); });
  return store;
}

// Other threads use what the daemon has set up until the very end, so nothing is destroyed.
[[noreturn]] void ExitDaemon(const Result<>& outcome) {
  if (!outcome) ReportAtStart(outcome.error());
  std::_Exit(outcome ? EXIT_SUCCESS : EXIT_FAILURE);
}

template <typename T>
T OrExit(Result<T> result) {
  if (!result) ExitDaemon(Failure(result.error()));
  return TakeValue(result);
}

[[noreturn]] void RunDaemon(bool detach) {
  UniqueFd listener = OrExit(TakeActivatedSocket());
  const bool activated = static_cast<bool>(listener);
  PrepareDaemonProcess();
  const Locations locations = OrExit(FindLocations());
  const std::string& state = locations.state_directory;
  OrExit(PrepareStateDirectory(state));
  DaemonInstance instance = OrExit(DaemonInstance::Claim(state, activated));
  OrExit(OpenLog(DaemonLogPath(state)));
  OrExit(RegisterStateDirectory(locations));
  RpcServer server({OrExit(LoadToken(state)), OrExit(InstalledDaemonBuild()), activated});
  const std::unique_ptr<Store> store = OrExit(OpenStoreAndReport(state));

  Teams teams(*store, state);
  AuditLog log(*store, OrExit(ReadAuditLimits(locations.config_directory)), state);
  Exporter exporter(*store, teams, log, state);
  const DaemonContext context{locations, *store, server, teams, log, exporter};
  StartStatusServices(context);
  StartTeamService(context);
  StartPolicyServices(context);
  StartGrantService(context);
  StartRequestService(context);
  OrExit(StartAuditServices(context));
  [[maybe_unused]] const auto follower =
      kIsDarwin ? OrExit(SeatbeltLogFollower::Start(log)) : nullptr;
  OrExit(server.Start());
  if (!activated) listener = OrExit(instance.Listen());

  const std::string reason = AcceptUntilStopped(std::move(listener), server, instance, [&] {
    LogInfo(Cat("safehoused ", server.admission.build, " serves ", DaemonSocketPath(state)));
    if (detach) LeaveStartingClient(DaemonLogPath(state));
  });
  LogInfo(Cat("stopping: ", reason));
  const bool state_remains = instance.IsReachable();
  instance.RemoveSocket();
  // A handler that is stuck on the network must not hold us up. Every write is a transaction.
  alarm(4);
  // This may be a machine's or a container's last chance.
  if (state_remains) exporter.Drain(2);
  server.Stop();
  if (state_remains) (void)store->Shrink();
  ExitDaemon({});
}

}  // namespace
}  // namespace safehouse

int main(int argc, char** argv) {
  const std::string_view option = argc == 2 ? argv[1] : "";
  if (argc == 1 || option == "--detach") safehouse::RunDaemon(argc == 2);
  const bool asked = option == "--version" || option == "--help";
  const std::string text = option == "--version"
                               ? safehouse::Cat("safehoused ", safehouse::kVersion, "\n")
                               : std::string(safehouse::kDaemonUsage);
  return safehouse::WriteAll(asked ? STDOUT_FILENO : STDERR_FILENO, text) && asked ? 0 : 2;
}
