// Linked into every sanitized program, with --wrap=fork. Suppressions are compiled in because a
// confined process could not read them from a file.
#include <fcntl.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <cstring>

static const pid_t first_pid = getpid();

extern "C" {

// gRPC and Abseil are not instrumented, so TSan cannot see the locks by which their threads take
// turns. The calls that they themselves make to libc are ignored. What our handlers do on gRPC's
// threads is still checked, which a `race:` line for these libraries would have hidden.
const char* __tsan_default_suppressions() {
  return "called_from_lib:libgrpc.so\n"
         "called_from_lib:libgpr.so\n"
         "called_from_lib:libgrpc++.so\n"
         "called_from_lib:libabsl_status.so\n"
         "called_from_lib:libabsl_cord.so\n"
         "called_from_lib:libabsl_cord_internal.so\n"
         "called_from_lib:libabsl_time.so\n"
         "called_from_lib:libabsl_time_zone.so\n"
         // The mock forge takes turns with its test through child processes, which TSan cannot
         // follow.
         "race:tests/e2e/brokers/forge.cc\n";
}

// Only libgit2 uses PCRE2. Debian 12's loses some of its match data.
const char* __lsan_default_suppressions() { return "leak:libpcre2-8.so\n"; }

// The leak check traces its own process, which fails where a test runs it under strace. In a
// forked child it takes what the stack owns for lost.
int __lsan_is_turned_off() {
  if (getpid() != first_pid) return 1;
  char status[1024] = {};
  const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  const bool known = read(file, status, sizeof status - 1) > 0;
  close(file);
  return known && std::strstr(status, "TracerPid:\t0\n") == nullptr;
}

// TSan starts a thread of its own in the child of a process that has one thread, and the kernel
// lets no process with two enter a user namespace. So such a fork skips the sanitizer's handlers:
// with no other thread, it holds no lock and has nothing to be told.
pid_t __real_fork();
pid_t __wrap_fork() { return __libc_single_threaded != 0 ? _Fork() : __real_fork(); }
}
