#include "sandbox/linux/pid_namespace.h"

#include <sched.h>
#include <sys/wait.h>

#include <csignal>

#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"
#include "sandbox/linux/proxy_parent.h"

namespace safehouse {
namespace {

// The namespace dies with its first process, so that one outlives the command and its orphans.
[[noreturn]] void BeInit(int lifeline) {
  setsid();
  dup2(lifeline, 0);
  CloseDescriptorsFrom(1);
  signal(SIGCHLD, SIG_IGN);
  // A container that is ending sees only this process, and not the orphans behind it.
  signal(SIGTERM, [](int) { kill(-1, SIGTERM); });
  for (char byte = 0; read(0, &byte, 1) != 0;) {
  }
  while (wait(nullptr) >= 0 || errno != ECHILD) {
  }
  _exit(0);
}

}  // namespace

Result<> ContinueInPidNamespace() {
  if (unshare(CLONE_NEWPID) != 0) return FailWithErrno("cannot create a PID namespace");
  const auto lifeline = TRY(MakeSocketPair());
  const pid_t init = fork();
  if (init < 0) return FailWithErrno("cannot start the command");
  if (init == 0) BeInit(lifeline.first.get());
  return ContinueBehindProxyParent(lifeline.second.get());
}

}  // namespace safehouse
