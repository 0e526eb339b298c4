#include "tests/support/signal_at_call_linux.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

bool ChangesTheDisk(uint64_t call) {
  static const std::set<uint64_t> kCalls{
      SYS_renameat2, SYS_unlinkat, SYS_mkdirat, SYS_linkat, SYS_fchmod, SYS_fchmodat,
#ifdef SYS_rename
      SYS_rename,    SYS_renameat, SYS_unlink,  SYS_mkdir,  SYS_link,
#endif
  };
  return kCalls.contains(call);
}

}  // namespace

std::optional<int> SignalAtCall(ProcessSpec spec, int count, int signal) {
  spec.before_exec = [become = spec.before_exec] {
    return become() && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0;
  };
  const pid_t pid = Must(StartProcess(spec));
  int status = 0;
  waitpid(pid, &status, 0);
  ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
  while (count > 0) {
    ptrace(PTRACE_SYSCALL, pid, 0, 0);
    if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status)) return std::nullopt;
    __ptrace_syscall_info call{};
    ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof call, &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY && ChangesTheDisk(call.entry.nr)) --count;
  }
  kill(pid, signal);
  ptrace(PTRACE_DETACH, pid, 0, 0);
  return WaitForExit(pid);
}

}  // namespace safehouse::test
