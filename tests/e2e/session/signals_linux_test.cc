// A signal that arrives while a call waits for the warden.
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "tests/support/world.h"

namespace safehouse::test {
namespace {

// Perl installs its handlers without SA_RESTART.
constexpr const char* kCountInterruptedOpens = R"(perl -MPOSIX -e '
  $SIG{CHLD} = sub { $signals++; 1 while waitpid(-1, WNOHANG) > 0 };
  for (1 .. 3000) {
    POSIX::_exit(0) if $_ % 5 == 0 && fork() == 0;
    open(my $file, ">", "f") or $!{EINTR} ? $interrupted++ : die $!;
  }
  print $interrupted + 0 if $signals')";

using Signals = WorldTest;

TEST_F(Signals, InterruptNoOpenWhereTheKernelCanRestartIt) {
  // A kernel that knows the flag goes on to look for the filter.
  constexpr unsigned kRestartBeforeReceive = 1U << 6;
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
          SECCOMP_FILTER_FLAG_NEW_LISTENER | kRestartBeforeReceive, nullptr);
  if (errno != EFAULT)
    GTEST_SKIP() << "this kernel cannot restart a call that waits for the warden";
  EXPECT_EQ(world.Confined(kCountInterruptedOpens).out, "0");
}

TEST_F(Signals, InterruptNoOpenWithFastWrites) {
  if (const auto why = WhyUnavailable(Setting::kUserWithFuse); !why.empty()) GTEST_SKIP() << why;
  EXPECT_EQ(world.Confined(kCountInterruptedOpens, {"--enable=fast-writes"}).out, "0");
}

}  // namespace
}  // namespace safehouse::test
