// A request that waits holds up no other. A lease that the host keeps on a file makes one wait.
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class Waiting : public EverySettingTest {
 protected:
  // Runs `slow` confined until it waits for the lease on `file`, and then `quick` beside it.
  [[nodiscard]] ProcessOutput Overtake(const std::string& file, const std::string& slow,
                                       const std::string& quick, const std::string& prepare = "") {
    world.Write("~/lease.py", R"(import fcntl, os, signal, sys, time
signal.signal(signal.SIGIO, lambda *_: open("wanted", "w").close())
fcntl.fcntl(os.open(sys.argv[1], os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_WRLCK)
print(flush=True)
while not os.path.exists("overtaken"):
    time.sleep(0.01))");
    return world.Host(
        Interleaved(Cat("pause; ", slow, " & eventually test -e wanted && eventually grep -qE ",
                        "'seccomp|request_wait' /proc/$!/wchan && ", quick,
                        " && grep -qE 'seccomp|request_wait' /proc/$!/wchan && echo overtook; ",
                        "touch overtaken; wait $!"),
                    Cat("exec 9< <(python3 ~/lease.py ", file, "); read -r <&9; ", prepare)));
  }
};
IN_EVERY_SETTING(Waiting);

TEST_P(Waiting, InThePolicyFileSystem) {
  if (!has_fuse()) GTEST_SKIP() << "it needs FUSE";
  world.Setup("git init -q . && echo text > .git/big");
  const ProcessOutput output =
      Overtake(".git/big", "python3 -c 'import os; os.truncate(\".git/big\", 1)'",
               "cat .git/HEAD && echo x > .git/new && mv .git/new .git/newer");
  EXPECT_TRUE(Exited(output, 0, "overtook"));
  EXPECT_EQ(world.Read(".git/big"), "t");
}

// The warden asks git whether a new .env is committed.
TEST_P(Waiting, InTheSyscallHandler) {
  world.Setup("git init -q nested");
  const ProcessOutput output = Overtake("nested/.git/HEAD", "{ echo x >> nested/.env; }",
                                        "echo x > other", "echo secret > nested/.env");
  EXPECT_TRUE(Refused(output, EACCES));
  EXPECT_THAT(output.out, HasSubstr("overtook"));
}

}  // namespace
}  // namespace safehouse::test
