#include "client/confine/linux/stand_in.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "common/files.h"
#include "common/platform.h"
#include "common/unix_socket.h"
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

void MirrorChild(pid_t child, const StandIn& stand_in) {
  int status = 0;
  for (pid_t changed = 0; (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (changed != child) continue;
    if (WIFSTOPPED(status)) {
      SufferDefaultAction(WSTOPSIG(status));
      continue;
    }
    if (stand_in.before_ending != nullptr) stand_in.before_ending();
    if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    SufferDefaultAction(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
  }
}

[[noreturn]] void StandInFor(pid_t child, const StandIn& stand_in, const sigset_t& all) {
  // Holding a pipe would keep its reader waiting.
  if (stand_in.kept >= 0) dup2(stand_in.kept, 0);
  CloseDescriptorsFrom(stand_in.kept >= 0 ? 1 : 0);
  const int signals = signalfd(-1, &all, 0);
  if (signals < 0) _exit(125);
  std::array<pollfd, 2> waits{{{signals, POLLIN, 0}, {stand_in.serve ? 0 : -1, POLLIN, 0}}};
  for (;;) {
    if (poll(waits.data(), waits.size(), -1) < 0) continue;
    if (stand_in.serve != nullptr && waits[1].revents != 0 && !stand_in.serve(0)) waits[1].fd = -1;
    signalfd_siginfo info{};
    if (waits[0].revents == 0 || read(signals, &info, sizeof info) < 0) continue;
    // The terminal signals the whole process group, so the child has those already.
    if (info.ssi_signo == SIGCHLD) {
      MirrorChild(child, stand_in);
    } else if (info.ssi_code != SI_KERNEL) {
      kill(child, static_cast<int>(info.ssi_signo));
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
    const std::string children = ReadFile("/proc/thread-self/children").value_or("");
    for (const std::string& word : SplitList(children, ' ')) {
      if (const int64_t orphan = ParseInteger(word).value_or(0); orphan > 1) {
        kill(static_cast<pid_t>(orphan), SIGTERM);
      }
    }
    poll(nullptr, 0, kPauseMillis);
  }
}

}  // namespace

Result<> ContinueBehind(const StandIn& stand_in) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const auto child_action = signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot start the command");
  if (child > 0) StandInFor(child, stand_in, all);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGCHLD, child_action);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return {};
}

Result<UniqueFd> ContinueBehindMemoryRelay() {
  auto ends = TRY(MakeSocketPair());
  // An orphan has to remain a descendant.
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return FailWithErrno("cannot adopt orphans");
  TRY(ContinueBehind({.kept = ends.first.get(), .serve = MemoryRelay::AnswerOne}));
  return std::move(ends.second);
}

Result<> ContinueBehindInitIfFirst() {
  return getpid() == 1 ? ContinueBehind({.before_ending = WindUpContainer}) : Result<>();
}

}  // namespace safehouse
