// When Safehouse can no longer keep a promise to a session, that session ends, and the terminal and
// the log say why.
#include <csignal>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

// The command, and a process that has left its session and process group and ignores SIGTERM. Both
// hold the output open, so the host's script goes on only when both have ended.
constexpr std::string_view kTwoProcesses =
    "setsid -f bash -c 'trap \"\" TERM HUP; touch ready; exec sleep 600'; "
    "eventually test -e ready && pause && echo survived";

class Ending : public EverySettingTest {
 protected:
  // Runs a session in a terminal, and `event` on the host meanwhile.
  void ExpectEnd(const std::string& event, const std::string& why) {
    world.Write(".env", "secret");
    world.Write("~/script", Interleaved(std::string(kTwoProcesses),
                                        Cat(kFindWarden, event,
                                            "\ncat <&7; wait $pid; echo \"status $?\"; exit")));
    const ProcessOutput output = world.Host("script -qec 'bash ~/script' /dev/null <> <(:)");
    EXPECT_TRUE(Exited(output, 0, "safehouse: the session was ended, because "));
    EXPECT_THAT(output.out, HasSubstr("status 137"));
    EXPECT_THAT(output.out, HasSubstr(why));
    ASSERT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
    const std::vector<Json> denials = LastDenials(world);
    EXPECT_TRUE(std::any_of(denials.begin(), denials.end(), [&](const Json& denial) {
      return denial["action"] == "end" &&
             denial["rule"].get<std::string>().find(why) != std::string::npos;
    })) << Json(denials);
  }
};
IN_EVERY_SETTING(Ending);

TEST_P(Ending, NothingEndsAnUndisturbedSession) {
  const ProcessOutput output = world.Host(
      Interleaved("pause; echo survived", "mkdir ~/other; mv ~/other ~/moved; echo secret > .env"));
  EXPECT_TRUE(Exited(output, 0, "survived"));
}

TEST_P(Ending, KilledWardenWhileTheDaemonIsDown) {
  ExpectEnd("safehouse daemon stop; kill -KILL $warden", "its warden was killed by signal 9");
  EXPECT_EQ(world.Query({"sessions"}).back()["state"], "lost");
}

TEST_P(Ending, KilledWardenOnLesserKernels) {
  for (const char* without : {"namespaces", "listener", "landlock-4"}) {
    SCOPED_TRACE(without);
    world.environment["SAFEHOUSE_WITHOUT"] = without;
    ExpectEnd("rm ready; kill -KILL $warden", "its warden was killed");
  }
}

TEST_P(Ending, WithoutATerminalStandardErrorSaysWhy) {
  EXPECT_TRUE(Succeeded(world.Host(
      "exec 2>> ~/errors\n" +
      Interleaved("exec 2> own; pause", Cat(kFindWarden, "kill -KILL $warden; cat <&7; exit")))));
  EXPECT_THAT(world.Read("~/errors"), HasSubstr("because its warden was killed"));
  EXPECT_EQ(world.Read("own"), "");
}

TEST_P(Ending, StoppedWarden) { ExpectEnd("kill -STOP $warden", "its warden was stopped"); }

TEST_P(Ending, KilledWatchdog) { ExpectEnd("kill -KILL $watchdog", "the watchdog"); }

TEST_P(Ending, WardenOutOfDescriptors) {
  ExpectEnd("prlimit --pid $warden --nofile=8:8; echo new > save; mv save .env",
            "ran out of file descriptors");
}

TEST_P(Ending, MovedProject) {
  ExpectEnd("mv ~/project ~/renamed; mkdir ~/project", "/project was moved");
}

TEST_P(Ending, MovedFolderAboveTheProject) {
  world.Setup("mkdir -p ~/code/deep/app");
  world.project = world.Path("~/code/deep/app");
  ExpectEnd("mv ~/code ~/renamed; mkdir -p ~/code/deep/app", "/app was moved");
}

TEST_P(Ending, SecretThatCannotBeMasked) {
  if (GetParam() == Setting::kRoot) GTEST_SKIP() << "root has no limit on processes to reach";
  // The warden mounts through a child process.
  ExpectEnd("prlimit --pid $warden --nproc=1:; echo new > save; mv save .env",
            ".env could not be protected");
}

TEST_P(Ending, StopWorksWithoutWardenOrWatchdog) {
  const ProcessOutput output = world.Host(Interleaved(
      std::string(kTwoProcesses),
      Cat(kKillWardenAndWatchdog, "safehouse sessions stop $SESSION; cat <&7; wait $pid; exit")));
  EXPECT_TRUE(Exited(output, 128 + SIGKILL, "has been stopped"));
  EXPECT_THAT(world.Safehouse({"sessions", "stop", "last"}).out, HasSubstr("is not running"));
}

TEST_P(Ending, WardenHasGivenUpWhatItDoesNotNeed) {
  const ProcessOutput output =
      world.Host(Interleaved("pause", Cat(kFindWarden, "cat /proc/$warden/status")));
  for (const char* line : {"NoNewPrivs:\t1", "Seccomp:\t2", "CapEff:\t0000000000000000"}) {
    EXPECT_TRUE(Exited(output, 0, line));
  }
}

}  // namespace
}  // namespace safehouse::test
