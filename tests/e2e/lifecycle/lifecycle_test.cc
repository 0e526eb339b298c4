#include <sys/socket.h>

#include <csignal>
#include <set>

#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/daemon_contract.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class LifeCycle : public WorldTest {
 protected:
  void SetUp() override { world.environment["STATE"] = world.state; }

  pid_t Start() { return world.Query({"daemon", "start"}).at(0)["pid"]; }
  pid_t Holder() { return Must(RunningDaemon(world.state)); }

  size_t Starts() {
    const std::string log = world.Read(DaemonLogPath(world.state));
    const auto lines = SplitLines(log);
    return std::count_if(lines.begin(), lines.end(),
                         [](std::string_view line) { return line.find(" serves ") != line.npos; });
  }

  // The pids that `count` clients, let go at once, each end up talking to.
  std::set<pid_t> Race(int count) {
    const std::string out = world.Setup(
        Cat("rm -f gate; mkfifo gate; exec 3<>gate; for i in $(seq ", count,
            "); do (read -r <&3; safehouse daemon start --json || echo failed) & done; seq ", count,
            " >&3; wait"));
    std::set<pid_t> pids;
    for (const std::string_view line : SplitLines(out))
      pids.insert(Json::parse(line)["pid"].get<pid_t>());
    EXPECT_EQ(SplitLines(out).size(), count);
    return pids;
  }

  void ExpectRefusal(const ProcessOutput& output, const std::string& cause,
                     const std::string& fix) {
    EXPECT_EQ(output.status, 125) << output;
    EXPECT_THAT(output.err, HasSubstr(cause));
    EXPECT_THAT(output.err.substr(std::min(output.err.find("fix:"), output.err.size())),
                HasSubstr(fix));
  }
};

TEST_F(LifeCycle, StartsStopsAndRestarts) {
  const ProcessOutput idle = world.Safehouse({"daemon", "status", "--json"});
  EXPECT_EQ(idle.status, 1);
  EXPECT_TRUE(Json::parse(idle.out)["pid"].is_null());
  EXPECT_FALSE(world.Exists(world.state));

  const pid_t first = Start();
  EXPECT_EQ(first, Holder());
  EXPECT_EQ(Start(), first);
  EXPECT_EQ(world.Query({"daemon", "status"}).at(0)["pid"], first);
  EXPECT_THAT(world.Host("safehoused").err, HasSubstr(Cat("already running (pid ", first, ")")));
  EXPECT_EQ(world.Setup("find \"$STATE\" ! -type l \\( -perm -g+r -o -perm -o+r -o -perm -g+w \\)"),
            "");

  const pid_t second = world.Query({"daemon", "restart"}).at(0)["pid"];
  EXPECT_NE(second, first);
  EXPECT_TRUE(Succeeded(world.Safehouse({"daemon", "stop"})));
  EXPECT_EQ(Holder(), 0);
  EXPECT_FALSE(world.Exists(DaemonSocketPath(world.state)));
  EXPECT_TRUE(Succeeded(world.Safehouse({"daemon", "stop"})));
}

TEST_F(LifeCycle, RacingClientsEndWithOneDaemon) {
  EXPECT_THAT(Race(12), ElementsAre(::testing::Gt(0)));
  EXPECT_EQ(Starts(), 1);

  KillAndAwait(Holder());
  ASSERT_TRUE(world.Exists(DaemonSocketPath(world.state)));
  const std::set<pid_t> after_crash = Race(12);
  EXPECT_THAT(after_crash, ElementsAre(Holder()));
  EXPECT_EQ(Starts(), 2);
}

TEST_F(LifeCycle, RacingClientsReplaceADaemonOfAnotherBuildOnce) {
  const pid_t old = Start();
  world.Setup(
      "cd \"$HOME/../prefix/bin\"; cp safehoused new; touch -t 203001010000 new; mv new "
      "safehoused");
  const std::set<pid_t> pids = Race(12);
  EXPECT_THAT(pids, ElementsAre(Holder()));
  EXPECT_NE(Holder(), old);
  EXPECT_EQ(Starts(), 2);
}

TEST_F(LifeCycle, StopsADaemonThatHangs) {
  kill(Start(), SIGSTOP);
  EXPECT_TRUE(Succeeded(world.Safehouse({"daemon", "stop"})));
  EXPECT_EQ(Holder(), 0);
}

TEST_F(LifeCycle, ReplacesAFileInTheSocketsPlace) {
  world.Setup("mkdir -p -m 700 \"$STATE\"; echo x > \"$STATE/daemon.sock\"");
  EXPECT_GT(Start(), 0);
}

TEST_F(LifeCycle, ServesAStateDirectoryTooLongForASocketAddress) {
  const std::string state = world.home + "/" + std::string(150, 'x') + "/a b\"c";
  world.environment["SAFEHOUSE_STATE_DIR"] = state;
  const pid_t pid = Start();
  EXPECT_EQ(pid, Must(RunningDaemon(state)));
  EXPECT_EQ(Holder(), 0);
  EXPECT_THAT(world.Setup("readlink \"$STATE\"/other-daemons/*"), HasSubstr(state));
}

TEST_F(LifeCycle, EndsWhenItsStateIsRemoved) {
  for (const char* removal : {"rm -rf \"$STATE\" || rm -rf \"$STATE\"", "mv \"$STATE\" ~/moved",
                              "rm \"$STATE/daemon.sock\""}) {
    Start();
    const UniqueFd lock = Must(OpenFile(DaemonLockPath(world.state), O_RDWR));
    world.Setup(removal);
    EXPECT_TRUE(Eventually([&] {
      struct flock probe {};
      probe.l_type = F_WRLCK;
      return fcntl(lock.get(), F_GETLK, &probe) == 0 && probe.l_type == F_UNLCK;
    })) << removal;
  }
}

TEST_F(LifeCycle, SaysWhyItCannotStart) {
  world.Write("~/.config/safehouse/daemon.toml", "[audit]\nkeep_day = 3\n");
  ExpectRefusal(world.Safehouse({"denials"}), "daemon.toml:2: unknown key `keep_day`", "keep_days");
  world.Write("~/.config/safehouse/daemon.toml", Join(Strings(200000, "a"), ".") + " = 1\n");
  ExpectRefusal(world.Safehouse({"denials"}), "daemon.toml:1: nested too deeply", "keep_days");
  world.Write("~/.config/safehouse/daemon.toml", "\xEF\xBB\xBF[audit]\r\n\r\nkeep_days = 3\r\n");
  EXPECT_TRUE(Succeeded(world.Safehouse({"denials"})));
  world.Setup("safehouse daemon stop");

  world.Write(world.prefix + "/bin/safehoused", "#!/bin/sh\necho 'libx.so: not found' >&2\n", 0755);
  ExpectRefusal(world.Safehouse({"denials"}), "cannot start: libx.so: not found", "daemon.log");
  world.Setup("rm ~/../prefix/bin/safehoused");
  ExpectRefusal(world.Safehouse({"denials"}), "bin/safehoused", "install");
}

TEST_F(LifeCycle, TriesADaemonThatEndsWithoutAWordOnlyTwice) {
  world.Write(world.prefix + "/bin/safehoused", "#!/bin/sh\necho started >>~/starts\n", 0755);
  ExpectRefusal(world.Safehouse({"denials"}), "it ended without a word", "daemon.log");
  EXPECT_EQ(world.Read("~/starts"), "started\nstarted\n");
}

TEST_F(LifeCycle, RefusesAStateDirectoryThatOthersControl) {
  world.Setup("mkdir -p \"$STATE\"; touch \"$STATE/planted\"; chmod 777 \"$STATE\"");
  ExpectRefusal(world.Safehouse({"denials"}), "can be written by other users", "chmod 700");
  world.Setup("chmod 755 \"$STATE\"");
  EXPECT_TRUE(Succeeded(world.Safehouse({"denials"})));
  EXPECT_EQ(world.Setup("ls -ld \"$STATE\"").substr(0, 10), "drwx------");

  if (getuid() != 0) GTEST_SKIP() << "only root can give a directory to another user";
  world.environment["SAFEHOUSE_STATE_DIR"] = world.home + "/roots";
  Must(MakeDirectories(world.home + "/roots", 0755));
  ExpectRefusal(world.Safehouse({"denials"}), "belongs to another user", "SAFEHOUSE_STATE_DIR");
}

TEST_F(LifeCycle, StartsNoDaemonFromInsideASession) {
  ExpectRefusal(world.Host("SAFEHOUSE_SESSION=0123456789ab safehouse sessions"),
                "inside a Safehouse session", "a terminal outside");
  EXPECT_FALSE(world.Exists(world.state));
}

TEST_F(LifeCycle, HangsUpOnAnotherUser) {
  if (getuid() != 0) GTEST_SKIP() << "only root gets past the socket's permissions";
  Start();
  const UniqueFd connection = Must(ConnectUnix(DaemonSocketPath(world.state)));
  SetSocketTimeout(connection.get(), 20);
  char byte = 0;
  EXPECT_EQ(read(connection.get(), &byte, 1), 0);
  EXPECT_TRUE(Eventually([&] {
    return world.Read(DaemonLogPath(world.state)).find("connection from uid 0") !=
           std::string::npos;
  }));
}

TEST_F(LifeCycle, SendsNothingToAnotherUsersSocket) {
  if (getuid() != 0) GTEST_SKIP() << "only root can listen as another user";
  world.Setup("safehouse daemon start; safehouse daemon stop");
  const std::string elsewhere = world.root + "/public";
  world.Setup("mkdir -m 777 ~/../public");
  ASSERT_EQ(seteuid(world.account.uid + 1), 0);
  const Result<UniqueFd> impostor = ListenUnix(elsewhere + "/socket");
  ASSERT_EQ(seteuid(0), 0);
  ASSERT_TRUE(impostor);
  chmod((elsewhere + "/socket").c_str(), 0666);
  ASSERT_EQ(rename((elsewhere + "/socket").c_str(), DaemonSocketPath(world.state).c_str()), 0);
  ExpectRefusal(world.Safehouse({"denials"}), "another user", "remove that socket");
  const UniqueFd connection(accept(impostor->get(), nullptr, nullptr));
  EXPECT_EQ(Must(ReadAll(connection.get(), kMebibyte)), "");
}

TEST_F(LifeCycle, RefusesACallWithoutItsToken) {
  Start();
  world.Write(world.state + "/token", std::string(64, 'a'), 0600);
  ExpectRefusal(world.Safehouse({"sessions"}), "lacks the daemon's token", "daemon restart");
  world.Setup("safehouse daemon restart");
  EXPECT_TRUE(Succeeded(world.Safehouse({"sessions"})));
}

TEST_F(LifeCycle, AnswersGrpcurl) {
  const auto grpcurl = FindProgram("grpcurl", Cat(GetVariable("PATH"), ":", BuildPath("otlp/bin")));
  if (!grpcurl) GTEST_SKIP() << "grpcurl is not on PATH";
  Start();
  // A copy, since the test account may be unable to reach the original.
  world.Write("~/grpcurl", Must(ReadFile(*grpcurl, 256 * kMebibyte)), 0755);
  world.environment["GRPCURL"] = world.Path("~/grpcurl");
  const auto call = [&](const std::string& options, const std::string& what) {
    return world.Host(
        Cat("\"$GRPCURL\" -plaintext ", options, " \"unix://$STATE/daemon.sock\" ", what));
  };
  EXPECT_THAT(call("", "list").out, HasSubstr("safehouse.v1.Sessions"));
  EXPECT_THAT(call("", "grpc.health.v1.Health/Check").out, HasSubstr("SERVING"));
  const std::string services = call("", "list").out;
  for (const std::string_view service : SplitLines(services)) {
    if (!service.starts_with("safehouse.")) continue;
    const std::string methods = call("", Cat("list ", service)).out;
    EXPECT_THAT(methods, Not(IsEmpty()));
    for (const std::string_view method : SplitLines(methods)) {
      EXPECT_THAT(call("", std::string(method)).err, HasSubstr("Unauthenticated")) << method;
    }
  }
  EXPECT_THAT(
      call("-H \"safehouse-token: $(cat \"$STATE/token\")\"", "safehouse.v1.Daemon/Status").out,
      HasSubstr(Cat(Holder())));
}

TEST_F(LifeCycle, KeepsNothingOfTheClientThatStartedIt) {
  if (kIsDarwin) GTEST_SKIP() << "reads /proc";
  // The pipeline ends only if the daemon has let go of the pipe.
  world.Setup("SECRET_KEY=hunter2 PATH=$PWD/bin:$PATH safehouse daemon start 7>held 8>&1 | cat");
  const std::string proc = Cat("/proc/", Holder());
  EXPECT_EQ(ReadLink(proc + "/cwd"), "/");
  EXPECT_EQ(world.Setup(Cat("readlink ", proc, "/fd/* | grep -F \"$PWD\" || true")), "");
  const std::string environment = world.Setup(Cat("tr '\\0' '\\n' < ", proc, "/environ"));
  EXPECT_THAT(environment, HasSubstr("HOME="));
  EXPECT_THAT(environment, Not(HasSubstr("hunter2")));
  EXPECT_THAT(environment, Not(HasSubstr(world.project)));
  EXPECT_EQ(world.Setup(Cat("cut -d' ' -f7 ", proc, "/stat")), "0\n") << "it has a terminal";
}

TEST_F(LifeCycle, TakesItsSocketFromSystemdAndDisplacesAnEarlierDaemon) {
  if (!FindProgram("systemd-socket-activate", world.environment["PATH"])) {
    GTEST_SKIP() << "systemd-socket-activate is not installed";
  }
  const std::string socket = DaemonSocketPath(world.state);
  const pid_t earlier = Start();
  kill(earlier, SIGSTOP);  // so that it is still there when the new socket is
  unlink(socket.c_str());
  const pid_t manager = Must(StartProcess(
      world.Spec({"systemd-socket-activate", "-l", socket, world.prefix + "/bin/safehoused"})));
  // The earlier daemon's socket still has this name, so the manager's is the second.
  EXPECT_TRUE(Eventually([&] { return IsListening(socket, /*listeners=*/2); }));
  kill(earlier, SIGCONT);
  const Json status = world.Query({"daemon", "start"}).at(0);
  EXPECT_EQ(status["pid"], manager);
  EXPECT_EQ(status["socket_activated"], true);
  kill(manager, SIGTERM);
  EXPECT_EQ(WaitForExit(manager), 0);
  EXPECT_TRUE(world.Exists(socket)) << "the socket is the manager's";
}

TEST_F(LifeCycle, GivesUpOnAnotherInstallationThatAManagerKeepsStarting) {
  if (kIsDarwin) GTEST_SKIP() << "launchd passes sockets in another way";
  world.Setup(
      "mkdir -p -m 700 \"$STATE\"; cp -r ~/../prefix ~/other; touch -t 203001010000 "
      "~/other/bin/safehoused");
  const std::string manage = R"py(
import os, select, socket, subprocess, sys
listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen()
os.dup2(listener.fileno(), 3)
while not os.path.exists("enough"):
    if select.select([3], [], [], 0.05)[0]:
        subprocess.run(["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$0"', sys.argv[2]], pass_fds=[3])
)py";
  const std::string socket = DaemonSocketPath(world.state);
  const pid_t manager = Must(StartProcess(
      world.Spec({"python3", "-c", manage, socket, world.home + "/other/bin/safehoused"})));
  EXPECT_TRUE(Eventually([&] { return IsListening(socket); }));
  const ProcessOutput output = world.Safehouse({"run", "--", "true"});
  EXPECT_EQ(output.status, 125);
  EXPECT_THAT(output.err, HasSubstr("SAFEHOUSE_STATE_DIR"));
  EXPECT_EQ(Starts(), 2);
  world.Write("enough", "");
  EXPECT_TRUE(Succeeded(world.Safehouse({"daemon", "stop"})));
  EXPECT_EQ(WaitForExit(manager), 0);
}

}  // namespace
}  // namespace safehouse::test
