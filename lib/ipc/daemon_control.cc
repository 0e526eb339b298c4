#include "lib/ipc/daemon_control.h"

#include <sys/file.h>

#include <array>
#include <chrono>
#include <thread>

#include "lib/base/diagnostics.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/daemon_contract.h"

namespace safehouse {
namespace {

constexpr int kStartSeconds = 20;

// The daemon outlives the shell that started it, so it keeps none of that shell's secrets, and
// no search path that could lead into a project.
Environment DaemonEnvironment(const Locations& locations) {
  constexpr std::array<std::string_view, 12> kNames{
      "USER",          "LOGNAME",        "LANG",          "TZ",
      "SSH_AUTH_SOCK", "SSL_CERT_FILE",  "SSL_CERT_DIR",  "CURL_CA_BUNDLE",
      "ASAN_OPTIONS",  "GIT_SSL_CAINFO", "UBSAN_OPTIONS", "TSAN_OPTIONS"};
  Environment environment = CurrentEnvironment();
  std::erase_if(environment, [&](const auto& variable) {
    const std::string& name = variable.first;
    return !Contains(kNames, name) && !name.starts_with("XDG_") &&
           !name.starts_with("SAFEHOUSE_") && !ToLower(name).ends_with("_proxy");
  });
  environment["HOME"] = locations.home;
  environment["PATH"] =
      "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin:/opt/homebrew/bin:/run/current-system/sw/bin";
  environment["SAFEHOUSE_STATE_DIR"] = locations.state_directory;
  return environment;
}

// What the daemon, or the dynamic loader, printed: causes, each perhaps followed by its fix.
std::vector<Error> ReadStartReport(std::string_view text) {
  constexpr std::string_view kCause = "safehoused: ";
  constexpr std::string_view kFix = "  fix: ";
  std::vector<Error> notices;
  for (const std::string_view line : SplitLines(text)) {
    if (line.starts_with(kFix) && !notices.empty()) {
      notices.back().fix = line.substr(kFix.size());
    } else if (!line.empty()) {
      notices.push_back({std::string(line.substr(line.starts_with(kCause) ? kCause.size() : 0))});
    }
  }
  return notices;
}

// Returns once the daemon serves or has ended: either closes the pipes.
Result<std::vector<Error>> SpawnDaemon(const Locations& locations) {
  const ProcessSpec spec{.arguments = {TRY(FindOwnProgram("safehoused")), "--detach"},
                         .environment = DaemonEnvironment(locations),
                         .directory = "/",
                         .new_session = true,
                         // Forks again, or the user's command would inherit the daemon as a child.
                         .before_exec = [] {
                           const pid_t daemon = fork();
                           if (daemon > 0) _exit(0);
                           return daemon == 0;
                         }};
  return ReadStartReport(TRY(CaptureProcess(spec, {.timeout_seconds = kStartSeconds})).err);
}

Failure StartFailure(const std::vector<Error>& report, const std::string& state_directory) {
  const Error last = report.empty() ? Error{"it ended without a word"} : report.back();
  return Fail(Cat("the daemon cannot start: ", last.cause),
              last.fix.empty()
                  ? Cat("run `safehoused` to see more, and read ", DaemonLogPath(state_directory))
                  : last.fix);
}

// Empty if nobody listens.
Result<UniqueFd> ConnectIfListening(const std::string& state_directory) {
  const std::string path = DaemonSocketPath(state_directory);
  Result<UniqueFd> socket = ConnectUnix(path);
  if (!socket) {
    const int code = socket.error().system_code;
    if (code == ENOENT || code == ECONNREFUSED || code == ENOTSOCK) return UniqueFd();
    return Fail(socket.error().cause, "safehouse daemon restart");
  }
  // launchd listens as root on our behalf.
  const uid_t listener = TRY(PeerUser(socket->get()));
  if (listener != geteuid() && listener != 0) {
    return Fail(Cat("another user (uid ", listener, ") listens on ", path), "remove that socket");
  }
  return socket;
}

Result<UniqueFd> StartAndConnect(const Locations& locations) {
  const std::string& state = locations.state_directory;
  const Result<UniqueFd> turn = OpenFile(JoinPath(state, "start.lock"), O_RDWR | O_CREAT);
  if (!turn) {
    return StartFailure({{turn.error().cause, "make the state directory writable"}}, state);
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(kStartSeconds + 5);
  bool retried = false;
  while (std::chrono::steady_clock::now() < deadline) {
    const bool our_turn = flock(turn->get(), LOCK_EX | LOCK_NB) == 0;
    if (UniqueFd socket = TRY(ConnectIfListening(state))) return socket;
    // A holder that does not listen is on its way in or out.
    if (our_turn && TRY(RunningDaemon(state)) == 0) {
      const std::vector<Error> report = TRY(SpawnDaemon(locations));
      if (UniqueFd socket = TRY(ConnectIfListening(state))) {
        for (const Error& notice : report) PrintWarning(notice.cause, notice.fix);
        return socket;
      }
      // One that meets a damaged database while starting stops itself, and the next sets it aside.
      const bool try_again = report.empty() && !std::exchange(retried, true);
      if (!try_again && TRY(RunningDaemon(state)) == 0) return StartFailure(report, state);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  return Fail("the daemon has not begun to listen", "safehouse daemon restart");
}

}  // namespace

Result<> CheckNotConfined(const Locations& locations) {
  if (GetVariable("SAFEHOUSE_SESSION").empty()) return {};
  if (OpenFile(JoinPath(locations.state_directory, "token"), O_RDONLY)) return {};
  return Fail("this is inside a Safehouse session, which cannot reach the daemon",
              "run it in a terminal outside; here `denials`, `why` and `ask` work");
}

Result<UniqueFd> ReachDaemon(const Locations& locations) {
  TRY(CheckNotConfined(locations));
  TRY(PrepareStateDirectory(locations.state_directory));
  if (UniqueFd socket = TRY(ConnectIfListening(locations.state_directory))) return socket;
  if (!GetVariable("SAFEHOUSE_SESSION").empty()) {
    return Fail("no daemon is running, and none is started inside a Safehouse session",
                "in a terminal outside: safehouse daemon start");
  }
  return StartAndConnect(locations);
}

Result<pid_t> StopDaemon(const Locations& locations) {
  TRY(CheckNotConfined(locations));
  const pid_t pid = TRY(RunningDaemon(locations.state_directory));
  TRY(EndDaemon(locations.state_directory, pid));
  return pid;
}

}  // namespace safehouse
