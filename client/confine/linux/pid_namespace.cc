#include "client/confine/linux/pid_namespace.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "common/platform.h"
#include "common/unix_socket.h"

namespace safehouse {
namespace {

// Closes every descriptor but `kept`, which becomes 0. Holding a pipe would keep its reader
// waiting.
void KeepOnly(int kept) {
  dup2(kept, 0);
  CloseDescriptorsFrom(1);
}

// The namespace dies with its first process, so that one outlives the command and its orphans.
[[noreturn]] void BeInit(int lifeline) {
  setsid();
  KeepOnly(lifeline);
  signal(SIGCHLD, SIG_IGN);
  for (char byte = 0; read(0, &byte, 1) != 0;) {
  }
  while (wait(nullptr) >= 0 || errno != ECHILD) {
  }
  _exit(0);
}

void SufferDefaultAction(int signal_number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal_number);
  signal(signal_number, SIG_DFL);
  raise(signal_number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

void MirrorChild(pid_t child) {
  for (int status = 0; waitpid(child, &status, WNOHANG | WUNTRACED) == child;) {
    if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
    if (WIFSTOPPED(status)) {
      SufferDefaultAction(WSTOPSIG(status));
      continue;
    }
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    SufferDefaultAction(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
  }
}

[[noreturn]] void StandInFor(pid_t child, int lifeline, const sigset_t& all) {
  KeepOnly(lifeline);
  for (;;) {
    siginfo_t info{};
    if (sigwaitinfo(&all, &info) < 0) continue;
    // The terminal signals the whole process group, so the child has those already.
    if (info.si_signo == SIGCHLD) {
      MirrorChild(child);
    } else if (info.si_code != SI_KERNEL) {
      kill(child, info.si_signo);
    }
  }
}

}  // namespace

Result<> ContinueInPidNamespace() {
  if (unshare(CLONE_NEWPID) != 0) return FailWithErrno("cannot create a PID namespace");
  const auto lifeline = TRY(MakeSocketPair());
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const auto child_action = signal(SIGCHLD, SIG_DFL);

  const pid_t init = fork();
  if (init == 0) BeInit(lifeline.first.get());
  const pid_t child = init < 0 ? -1 : fork();
  if (child < 0) return FailWithErrno("cannot start the command");
  if (child > 0) StandInFor(child, lifeline.second.get(), all);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGCHLD, child_action);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return {};
}

}  // namespace safehouse
