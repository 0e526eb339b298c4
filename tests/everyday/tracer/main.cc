// seatbelt-tracer watch|eperm PROFILE LOG safehouse run ...: becomes that command, and traces its
// session from outside. Each file that the session touches under HOME adds a line to LOG, with the
// verdict of Linux and that of the Seatbelt PROFILE. With `eperm`, each refusal becomes EPERM.
#include <elf.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <cstdio>
#include <set>

#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/base/unix_socket.h"
#include "tests/everyday/tracer/file_calls.h"
#include "tests/unit/sandbox/seatbelt/oracle/oracle.h"

namespace safehouse::test {
namespace {

constexpr long kUntilTheCommand = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
constexpr long kWholeSession =
    kUntilTheCommand | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;

void SetErrno(pid_t thread, int code) {
  user_regs_struct registers{};
  iovec all{&registers, sizeof registers};
  ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all);
#ifdef __x86_64__
  registers.rax = -code;
#else
  registers.regs[0] = -code;
#endif
  ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &all);
}

class Tracer {
 public:
  Tracer(bool injects, const std::string& profile, UniqueFd log)
      : injects_(injects), oracle_(profile), log_(std::move(log)) {}

  void Run() {
    int status = 0;
    for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
      if (!WIFSTOPPED(status)) continue;
      const int event = status >> 16;
      const int signal = WSTOPSIG(status);
      const bool is_call = signal == (SIGTRAP | 0x80);
      if (is_call) OnCall(thread);
      if (event == PTRACE_EVENT_EXEC) OnExec(thread);
      if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        ptrace(PTRACE_LISTEN, thread, 0L, 0L);  // job control has stopped it
      } else {
        const long passed = is_call || event != 0 ? 0 : signal;
        ptrace(in_session_ ? PTRACE_SYSCALL : PTRACE_CONT, thread, 0L, passed);
      }
    }
  }

 private:
  // The daemon and the warden start before the command does, and so are never traced.
  void OnExec(pid_t thread) {
    const std::string program = ReadLink(Cat("/proc/", thread, "/exe")).value_or("");
    if (in_session_ || BaseName(program).starts_with("safehouse")) return;
    in_session_ = ptrace(PTRACE_SETOPTIONS, thread, 0L, kWholeSession) == 0;
    if (in_session_) (void)WriteAll(log_.get(), "started\n");
  }

  void OnCall(pid_t thread) {
    __ptrace_syscall_info info{};
    ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info);
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
      calls_[thread] = ReadFileCall(thread, info.entry.nr, info.entry.args);
      return;
    }
    const FileCall call = std::exchange(calls_[thread], {});
    if (info.op != PTRACE_SYSCALL_INFO_EXIT || call.touches.empty()) return;
    const int64_t code = info.exit.is_error != 0 ? -info.exit.rval : 0;
    const Touch& first = call.touches[0];
    // Only under HOME, since the session has a /tmp and a /run of its own.
    const bool hidden = code == ENOENT && call.target_exists && call.touches.size() == 1 &&
                        IsWithin(first.path, home_) && FileType(first.path) != 0;
    if (code == 0) {
      for (const Touch& touch : call.touches) Note(true, Allows(touch), touch);
      for (const Touch& link : call.links) Note(true, Allows(link), link);
      // Linux lets a closed folder be seen, and pretends that one on the way to a grant is open.
      const bool only_asks = first.operation.ends_with("data");
      if (injects_ && first.type == S_IFDIR && only_asks && !Allows(first)) SetErrno(thread, EPERM);
    } else if (code == EACCES || code == EROFS || hidden) {
      const auto allows = [&](const Touch& touch) { return Allows(touch); };
      Note(false, std::ranges::all_of(call.touches, allows), first);
      if (injects_) SetErrno(thread, EPERM);
    }
  }

  bool Allows(const Touch& touch) {
    if (!IsWithin(touch.path, home_)) return true;
    const char* type = touch.type == S_IFDIR    ? "DIRECTORY"
                       : touch.type == S_IFLNK  ? "SYMLINK"
                       : touch.type == S_IFSOCK ? "SOCKET"
                                                : "REGULAR-FILE";
    const auto [verdict, is_new] = verdicts_.try_emplace(Cat(touch.operation, type, touch.path));
    if (is_new) verdict->second = oracle_.Allows({touch.operation, touch.path, type});
    return verdict->second;
  }

  void Note(bool on_linux, bool on_darwin, const Touch& touch) {
    if (!IsWithin(touch.path, home_)) return;
    const auto word = [](bool allows) { return allows ? "allowed\t" : "refused\t"; };
    const std::string line = Cat(word(on_linux), word(on_darwin), touch.operation, "\t",
                                 Printable(AbbreviateHome(touch.path, home_)), "\n");
    if (noted_.insert(line).second) (void)WriteAll(log_.get(), line);
  }

  const bool injects_;
  const std::string home_ = GetVariable("HOME");
  const SeatbeltOracle oracle_;
  const UniqueFd log_;
  bool in_session_ = false;
  std::map<pid_t, FileCall> calls_;
  std::map<std::string, bool> verdicts_;
  std::set<std::string> noted_;
};

// The tracer is no child of the command, which therefore waits for nothing new.
Result<> StartTracer(bool injects, const char* profile_file, const char* log_file) {
  const std::string profile = TRY(ReadFile(profile_file, 64 * kMebibyte));
  const pid_t command = getpid();
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  auto [ours, theirs] = TRY(MakeSocketPair());
  const pid_t child = fork();
  if (child == 0) {
    if (setsid() < 0 || fork() != 0) _exit(0);
    dup2(theirs.get(), STDIN_FILENO);
    CloseDescriptorsFrom(STDOUT_FILENO);
    Tracer tracer(injects, profile, OpenFile(log_file, O_WRONLY | O_CREAT | O_APPEND).value());
    if (ptrace(PTRACE_SEIZE, command, 0L, kUntilTheCommand) != 0) _exit(1);
    if (SendFrame(STDIN_FILENO, "")) tracer.Run();
    _exit(0);
  }
  theirs.Reset();
  if (child < 0 || WaitForExit(child) != 0 || !ReceiveFrame(ours.get())) {
    return Fail("cannot trace; check that ptrace is allowed, and that the profile can be read");
  }
  return {};
}

}  // namespace
}  // namespace safehouse::test

int main(int argc, char** argv) {
  if (argc < 5) return 125;
  const auto started =
      safehouse::test::StartTracer(std::string_view(argv[1]) == "eperm", argv[2], argv[3]);
  if (started) execvp(argv[4], argv + 4);
  std::fprintf(stderr, "seatbelt-tracer: %s\n",
               started ? "cannot run the command" : started.error().cause.c_str());
  return 125;
}
