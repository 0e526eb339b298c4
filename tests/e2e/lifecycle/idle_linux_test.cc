// The daemon shuts gRPC down when nobody is connected, and brings it up for the next client.
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "lib/base/unix_socket.h"
#include "lib/ipc/daemon_contract.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class Idle : public WorldTest {
 protected:
  void SetUp() override { daemon_ = world.Query({"daemon", "start"}).at(0)["pid"]; }

  // Each thread, and how often it has gone to sleep.
  std::string Activity() const {
    return world.Host(Cat("grep ^voluntary_ctxt /proc/", daemon_, "/task/*/status")).out;
  }

  // gRPC's timers fire at least once a second.
  bool FallsSilent() const {
    return Eventually([&] {
      // So does ThreadSanitizer's own thread, so there it must do that gRPC's are gone.
      if (!GetVariable("TSAN_OPTIONS").empty()) return HasRested();
      const std::string before = Activity();
      std::this_thread::sleep_for(std::chrono::milliseconds(1500));
      return !before.empty() && Activity() == before;
    });
  }

  bool HasRested() const {
    return world.Host(Cat("grep grpc /proc/", daemon_, "/task/*/comm")).status == 1;
  }

  // Its timer has run out, and it has not yet looked.
  bool TimerIsDue() const {
    return world.Host(Cat("grep '^ticks: [1-9]' /proc/", daemon_, "/fdinfo/*")).status == 0;
  }

  UniqueFd Connect() const {
    EXPECT_EQ(seteuid(world.account.uid), 0);
    Result<UniqueFd> connection = ConnectUnix(DaemonSocketPath(world.state));
    EXPECT_EQ(seteuid(getuid()), 0);
    SetSocketTimeout(connection.value().get(), 20);
    return Must(std::move(connection));
  }

  // Opens HTTP/2 and waits for the echo of a PING.
  static bool AnswersPing(const UniqueFd& connection) {
    using std::string_view_literals::operator""sv;
    constexpr auto kGreeting =
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        "\0\0\0\4\0\0\0\0\0"
        "\0\0\10\6\0\0\0\0\0anybody?"sv;
    if (send(connection.get(), kGreeting.data(), kGreeting.size(), MSG_NOSIGNAL) < 0) return false;
    std::string received;
    for (char byte = 0; read(connection.get(), &byte, 1) == 1;) {
      if ((received += byte).ends_with("anybody?")) return true;
    }
    return false;
  }

  pid_t daemon_ = 0;
};

TEST_F(Idle, NoThreadWakesAndTheNextLaunchIsServed) {
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(FallsSilent()) << Activity();
    EXPECT_TRUE(Succeeded(world.Confined("true")));
  }
  EXPECT_EQ(world.Query({"sessions"}).size(), 2);
  EXPECT_EQ(Must(RunningDaemon(world.state)), daemon_);
}

TEST_F(Idle, KeepsAQuietConnectionAndLosesNoneThatRacesWithRest) {
  UniqueFd connection = Connect();
  char byte = 0;
  ASSERT_EQ(recv(connection.get(), &byte, 1, MSG_PEEK), 1) << "the server speaks first";
  // Stopped, so that the moment when it would rest can be seen to come and go.
  kill(daemon_, SIGSTOP);
  EXPECT_TRUE(Eventually([&] { return TimerIsDue(); }));
  kill(daemon_, SIGCONT);
  EXPECT_TRUE(Eventually([&] { return !TimerIsDue(); }));
  EXPECT_TRUE(AnswersPing(connection));
  connection.Reset();

  // It comes round to find both its timer due and a client waiting.
  kill(daemon_, SIGSTOP);
  EXPECT_TRUE(Eventually([&] { return TimerIsDue() || HasRested(); }));
  connection = Connect();
  kill(daemon_, SIGCONT);
  EXPECT_TRUE(AnswersPing(connection));
}

TEST_F(Idle, RestsOnceAFollowerIsKilled) {
  EXPECT_TRUE(Refused(world.Confined("echo > ~/refused"), EACCES));
  world.Setup(
      "safehouse denials --follow >seen & "
      "until grep -q refused seen; do sleep 0.05; done; kill -9 $!");
  ASSERT_TRUE(FallsSilent()) << Activity();
  EXPECT_TRUE(Succeeded(world.Safehouse({"daemon", "stop"})));
  EXPECT_THAT(world.Read(DaemonLogPath(world.state)), HasSubstr("stopping: signal 15"));
}

}  // namespace
}  // namespace safehouse::test
