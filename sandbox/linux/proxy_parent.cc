#include "sandbox/linux/proxy_parent.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "lib/base/diagnostics.h"
#include "lib/base/files.h"
#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"
#include "sandbox/linux/process_memory.h"

namespace safehouse {
namespace {

void SufferDefaultAction(int signal_number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal_number);
  signal(signal_number, SIG_DFL);
  raise(signal_number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

// Holds signals back for those that stay behind, and gives the command the caller's own handling.
class HeldSignals {
 public:
  HeldSignals() {
    sigfillset(&all_);
    sigprocmask(SIG_BLOCK, &all_, &before_);
  }

  int Open() const {
    const int signals = signalfd(-1, &all_, 0);
    if (signals < 0) _exit(kExitOwnFailure);
    return signals;
  }

  void ReleaseInCommand() const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGCHLD, child_action_);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t all_{};
  sigset_t before_{};
  sighandler_t child_action_ = signal(SIGCHLD, SIG_DFL);
};

// They become 0, 1... Holding anything else, such as a pipe, would keep its reader waiting.
void KeepOnly(std::vector<int> kept) {
  const auto count = static_cast<int>(kept.size());
  for (int& fd : kept) fd = fcntl(fd, F_DUPFD, count);
  for (int to = 0; const int fd : kept) dup2(fd, to++);
  CloseDescriptorsFrom(count);
}

// 0 for one from the terminal, which signals the whole process group, the command included.
int NextSignal(int signals) {
  signalfd_siginfo info{};
  if (read(signals, &info, sizeof info) < 0 || info.ssi_code == SI_KERNEL) return 0;
  return static_cast<int>(info.ssi_signo);
}

void Mirror(int status) {
  if (WIFSTOPPED(status)) return SufferDefaultAction(WSTOPSIG(status));
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  SufferDefaultAction(WTERMSIG(status));
  _exit(128 + WTERMSIG(status));
}

void TerminateChildren() {
  const std::string children = ReadFile("/proc/thread-self/children").value_or("");
  for (const std::string& word : SplitList(children, ' ')) {
    if (const int64_t child = ParseInteger(word).value_or(0); child > 1) {
      kill(static_cast<pid_t>(child), SIGTERM);
    }
  }
}

// The warden ignores SIGTERM, and ends once the session's processes have.
void WindUpContainer() {
  constexpr int kPauseMillis = 5;
  constexpr int kPatienceMillis = 3000;
  for (int waited = 0; waited < kPatienceMillis; waited += kPauseMillis) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (reaped < 0) return;
    TerminateChildren();
    poll(nullptr, 0, kPauseMillis);
  }
}

[[noreturn]] void ProxyFor(pid_t child, int signals) {
  for (;;) {
    const int received = NextSignal(signals);
    if (received != 0 && received != SIGCHLD) kill(child, received);
    int status = 0;
    for (pid_t changed = 0; (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (changed != child) continue;
      if (getpid() == 1 && !WIFSTOPPED(status)) WindUpContainer();
      Mirror(status);
    }
  }
}

// The proxy parent sends signals down this link, and the keeper sends the command's statuses up.
constexpr int kKeeperLink = 0;
constexpr int kRelaySocket = 1;

void SendNumber(int number) { send(kKeeperLink, &number, sizeof number, MSG_NOSIGNAL); }

bool ReceiveNumber(int& number) {
  return recv(kKeeperLink, &number, sizeof number, MSG_WAITALL) == sizeof number;
}

[[noreturn]] void ProxyThrough(pid_t keeper, int signals) {
  std::array<pollfd, 2> waits{{{signals, POLLIN, 0}, {kKeeperLink, POLLIN, 0}}};
  for (;;) {
    if (poll(waits.data(), waits.size(), -1) < 0) continue;
    const int received = waits[0].revents == 0 ? 0 : NextSignal(signals);
    if (received != 0 && received != SIGCHLD) SendNumber(received);
    if (waits[1].revents == 0) continue;
    int status = 0;
    if (!ReceiveNumber(status) && waitpid(keeper, &status, 0) < 0) _exit(kExitOwnFailure);
    Mirror(status);
  }
}

[[noreturn]] void BeKeeper(pid_t command, int signals) {
  std::array<pollfd, 3> waits{
      {{signals, POLLIN, 0}, {kKeeperLink, POLLIN, 0}, {kRelaySocket, POLLIN, 0}}};
  for (;;) {
    if (poll(waits.data(), waits.size(), -1) < 0) continue;
    if (waits[2].revents != 0 && !MemoryRelay::AnswerOne(kRelaySocket)) waits[2].fd = -1;
    if (int passed = 0; waits[1].revents != 0) {
      // Only SIGKILL ends the proxy parent before the command.
      if (!ReceiveNumber(passed)) {
        passed = SIGKILL;
        waits[1].fd = -1;
      }
      if (command > 0) kill(command, passed);
    }
    if (waits[0].revents == 0) continue;
    if (NextSignal(signals) == SIGTERM && command == 0) TerminateChildren();
    int status = 0;
    for (pid_t changed = 0; (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) != 0;) {
      if (changed < 0) _exit(0);
      if (changed != command) continue;
      if (!WIFSTOPPED(status)) {
        command = 0;
        setsid();  // no longer part of the shell's job
      }
      SendNumber(status);
    }
  }
}

}  // namespace

Result<> ContinueBehindProxyParent(int kept) {
  const HeldSignals held;
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot start the command");
  if (child > 0) {
    KeepOnly(kept < 0 ? std::vector<int>() : std::vector{kept});
    ProxyFor(child, held.Open());
  }
  held.ReleaseInCommand();
  return {};
}

Result<UniqueFd> ContinueBehindMemoryRelay() {
  auto relay = TRY(MakeSocketPair());
  const auto link = TRY(MakeSocketPair());
  const HeldSignals held;
  const pid_t keeper = fork();
  if (keeper > 0) {
    KeepOnly({link.first.get()});
    ProxyThrough(keeper, held.Open());
  }
  const pid_t command = keeper < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ? -1 : fork();
  if (command < 0) return FailWithErrno("cannot start the command");
  if (command > 0) {
    KeepOnly({link.second.get(), relay.first.get()});
    BeKeeper(command, held.Open());
  }
  held.ReleaseInCommand();
  return std::move(relay.second);
}

Result<> ContinueBehindInitIfFirst() {
  return getpid() == 1 ? ContinueBehindProxyParent(-1) : Result<>();
}

}  // namespace safehouse
