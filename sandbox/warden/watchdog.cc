#include "sandbox/warden/watchdog.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/handover.h"
#include "lib/ipc/spool.h"
#include "sandbox/launch/session_processes.h"
#include "sandbox/warden/backend.h"

namespace safehouse {
namespace {

constexpr int kExitShortOfDescriptors = 24;
constexpr rlim_t kSpareDescriptors = 32;
// A killed program cannot restore the main screen, the cursor, the mouse or pasting.
constexpr std::string_view kLeaveFullScreen = "\x1b[?1047l\x1b[?25h\x1b[?1000;1002;1003;1006;2004l";

// The command's standard error as it was at the launch, for a session without a terminal. It is
// held by name only, so it keeps no pipe open.
UniqueFd error_output;

void HoldErrorOutput([[maybe_unused]] const v1::WardenSetup& setup) {
#ifdef O_PATH
  error_output.Reset(
      open(Cat("/proc/", setup.session().pid(), "/fd/2").c_str(), O_PATH | O_CLOEXEC));
#endif
}

Error WhyItIsLost(int status) {
  const std::string again = "start the session again";
  if (WIFSTOPPED(status)) return {"its warden was stopped", again};
  if (WIFSIGNALED(status))
    return {Cat("its warden was killed by signal ", WTERMSIG(status)), again};
  if (WEXITSTATUS(status) != kExitShortOfDescriptors) return {"its warden failed", again};
  return {"its warden ran out of file descriptors",
          "raise the hard limit on open files (`ulimit -Hn`), and " + again};
}

// Only the listener knows for certain that no process is left.
bool HasProcesses(int listener) {
  pollfd hang_up{listener, 0, 0};
  return listener >= 0 && poll(&hang_up, 1, 0) == 0;
}

void StartCommands(int commands) {
  while (const Result<Frame> frame = ReceiveFrame(commands)) {
    v1::OutsideCommand command;
    if (!command.ParseFromString(frame->bytes)) return;
    const Result<> started = StartDetached(
        {.arguments = {command.arguments().begin(), command.arguments().end()},
         .environment = Environment(command.environment().begin(), command.environment().end()),
         .directory = "/",
         .descriptors = Mapped(frame->descriptors, &UniqueFd::get)});
    (void)SendFrame(commands, started ? "" : started.error().cause);
  }
}

void WatchOver(pid_t warden, int link, int commands) {
  Result<Frame> entrusted = ReceiveFrame(link);
  v1::WardenSetup setup;
  if (!entrusted || !setup.ParseFromString(entrusted->bytes)) return;
  entrusted->descriptors.resize(3);
  error_output = std::move(entrusted->descriptors[2]);
  const SessionProcesses processes(setup, std::move(entrusted->descriptors[1]));
  std::thread(StartCommands, commands).detach();
  int status = 0;
  RetryOnInterrupt([&] { return waitpid(warden, &status, WUNTRACED); });
  if (status == 0) {
    rmdir(setup.cgroup().c_str());
    return;
  }

  // A stopped warden would keep processes waiting on its file system, beyond the reach of SIGKILL.
  if (WIFSTOPPED(status)) kill(warden, SIGKILL);
  v1::Event event;
  event.set_time_micros(NowMicros());
  *event.mutable_denial() = AnnounceEnd(setup, WhyItIsLost(status));
  processes.Signal(SIGKILL);
  auto spool = SpoolWriter::Resume(setup.state_directory(), setup.session().id(),
                                   UniqueFd(dup(entrusted->descriptors[0].get())));
  if (spool && spool->Append({event})) spool->RingDoorbell();
  processes.KillAll();
  const Result<Frame> held = ReceiveFrame(link);
  const int listener = held && !held->descriptors.empty() ? held->descriptors[0].get() : -1;
  for (int round = 0; round < 1000 && HasProcesses(listener) && processes.KillAll();) ++round;
  rmdir(setup.cgroup().c_str());
  if (!setup.temporary_directory().empty()) (void)RemoveTree(setup.temporary_directory());
}

}  // namespace

Watchdog Watchdog::Start(char* program_name) {
  auto ends = MakeSocketPair();
  auto commands = MakeSocketPair();
  const pid_t warden = ends && commands ? fork() : -1;
  if (warden < 0) _exit(1);
  if (warden == 0) {
    setpgid(0, 0);  // so that one signal to a group cannot end both
    Watchdog watchdog;
    watchdog.link_ = std::move(ends->first);
    watchdog.commands_ = std::move(commands->first);
    return watchdog;
  }
  close(handover::kClientSocket);
  ends->first.Reset();
  commands->first.Reset();
  std::strncpy(program_name, "safehouse-watchdog", std::strlen(program_name));
  Backend::NameProcess(program_name);
  WatchOver(warden, ends->second.get(), commands->second.get());
  _exit(0);
}

Result<> Watchdog::Entrust(const v1::WardenSetup& setup, int spool, int mark) const {
  HoldErrorOutput(setup);
  std::vector descriptors{spool, mark, error_output.get()};
  std::erase(descriptors, -1);  // macOS has neither of the last two
  return SendFrame(link_.get(), setup.SerializeAsString(), descriptors);
}

void Watchdog::Hold(int listener) const { (void)SendFrame(link_.get(), "", {listener}); }

Result<> Watchdog::StartOutside(const ProcessSpec& spec,
                                const std::vector<int>& descriptors) const {
  v1::OutsideCommand command;
  command.mutable_arguments()->Assign(spec.arguments.begin(), spec.arguments.end());
  for (const auto& [name, value] : spec.environment.value_or(Environment())) {
    (*command.mutable_environment())[name] = value;
  }
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  TRY(SendFrame(commands_.get(), command.SerializeAsString(), descriptors));
  const std::string failure = TRY(ReceiveFrame(commands_.get())).bytes;
  if (failure.empty()) return {};
  return Fail(failure, Cat("install ", spec.arguments[0], " outside the sandbox"));
}

void Watchdog::AwaitLoss() const { (void)ReceiveFrame(link_.get()); }

void TellUser(const v1::WardenSetup& setup, std::string_view text, std::string_view fix,
              std::string_view terminal_codes) {
  const std::string message =
      Cat("\r\nsafehouse: ", Printable(text), "\r\n  fix: ", Printable(fix), "\r\n");
  constexpr int kFlags = O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK;
  if (const auto screen = OpenFile(setup.terminal(), kFlags)) {
    (void)WriteAll(screen->get(), Cat(terminal_codes, message));
  } else if (const auto errors = OpenFile(Cat("/proc/self/fd/", error_output.get()), kFlags)) {
    (void)WriteAll(errors->get(), message);
  }
}

v1::Denial AnnounceEnd(const v1::WardenSetup& setup, const Error& why) {
  v1::Denial record;
  record.set_process("safehouse");
  record.set_action("end");
  record.set_target(setup.session().workdir());
  record.set_count(1);
  record.set_rule(Cat("the session was ended, because ", why.cause));
  record.set_fix(why.fix);
  record.set_sensitive(true);
  TellUser(setup, record.rule(), why.fix, kLeaveFullScreen);
  return record;
}

void ExitIfShortOfDescriptors() {
  const UniqueFd lowest_free(dup(0));
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (!lowest_free || static_cast<rlim_t>(lowest_free.get()) + kSpareDescriptors > limit.rlim_cur) {
    _exit(kExitShortOfDescriptors);
  }
}

}  // namespace safehouse
