#include <sys/wait.h>

#include <csignal>

#include "lib/base/unix_socket.h"
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

std::string Connecting(const std::string& address) {
  return Cat("python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"", address,
             "\")'");
}

class Isolation : public EverySettingTest {
 protected:
  ~Isolation() override {
    if (bystander_ <= 0) return;
    kill(bystander_, SIGKILL);
    WaitForExit(bystander_);
  }

  // A process of the same user, outside the session, with sockets and a secret of its own.
  pid_t StartBystander() {
    ProcessSpec spec = world.Spec({"python3", "-c", R"(
import os, socket, time
held = []
for name in ("../agent.sock", "nested.sock", "\0" + os.getcwd()):
    held.append(socket.socket(socket.AF_UNIX)); held[-1].bind(name); held[-1].listen()
held.append(socket.create_server(("127.0.0.1", 0)))
open("port.new", "w").write(str(held[-1].getsockname()[1])); os.rename("port.new", "port")
time.sleep(600))"});
    (*spec.environment)["HOST_TOKEN"] = "secret";
    bystander_ = Must(StartProcess(spec));
    EXPECT_TRUE(Eventually([&] { return world.Exists("port"); }));
    return bystander_;
  }

  bool Holds(std::string_view guarantee) {
    const Json report = world.Query({"doctor"})[0];
    for (const Json& one : report["guarantees"]) {
      if (one["name"] == guarantee) return one["holds"];
    }
    return false;
  }

  // The pids of this world's wardens.
  std::string Wardens() {
    return world
        .Host(
            "for p in /proc/[0-9]*; do [ $p/exe -ef "
            "../../prefix/libexec/safehouse/safehouse-warden ] && echo ${p#/proc/}; done")
        .out;
  }

 private:
  pid_t bystander_ = 0;
};
IN_EVERY_SETTING(Isolation);

TEST_P(Isolation, WhatGovernsASessionIsOutOfReachEvenWithHomeGranted) {
  world.Write("~/.config/safehouse/policy.toml", "");
  world.Write("extra.toml", "");
  world.Write(".safehouse.toml", "");
  world.Setup(
      "SAFEHOUSE_STATE_DIR=~/second safehouse daemon start; SAFEHOUSE_STATE_DIR=~/second safehouse "
      "daemon stop");
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  const std::string sockets = world.state + "/";
  // Without FUSE a closed folder is empty, and a protected one is a read-only mount.
  const int closed = has_fuse() ? EACCES : ENOENT;
  const int read_only = has_fuse() ? EACCES : EROFS;
  const int no_socket = has_fuse() ? ECONNREFUSED : ENOENT;
  const int held_in_place = has_fuse() ? EACCES : EBUSY;
  for (const std::string granted : {"~", "/"}) {
    SCOPED_TRACE(granted);
    const bool sees_prefix = granted == "/";
    const std::vector<std::pair<std::string, int>> attempts{
        {"cat ~/.local/state/safehouse/token", closed},
        {"ls ~/.local/state/safehouse", EACCES},
        {"cat ~/second/token", closed},
        {"mv ~/.local ~/moved", held_in_place},
        {"mv ~/.local/state ~/.local/moved", held_in_place},
        {"mv ~/.config ~/moved", held_in_place},
        {"echo >> ~/.config/safehouse/policy.toml", read_only},
        {"mkdir -p ~/.config/systemd/user", read_only},
        {"echo >> extra.toml", EROFS},
        {"rm .safehouse.toml", EBUSY},
        {"rm ~/../prefix/bin/safehoused", sees_prefix ? held_in_place : closed},
        {"rm ~/../prefix/libexec/safehouse/safehouse-warden", sees_prefix ? EROFS : closed},
        {Connecting(sockets + "daemon.sock"), no_socket},
        {Connecting(sockets + "sessions/'$SAFEHOUSE_SESSION'.sock"), no_socket}};
    const Strings options{"--add-dirs", granted, "--policy", "extra.toml"};
    for (const auto& [attempt, code] : attempts) {
      // Where Neovim or fish is installed, its folders are mounts under these.
      const int also = attempt.starts_with("mv ") ? EBUSY : code;
      EXPECT_TRUE(Refused(world.Confined(attempt, options), {code, also})) << attempt;
    }
    EXPECT_TRUE(
        Exited(world.Confined("safehouse sessions", options), 125, "inside a Safehouse session"));
    EXPECT_TRUE(Succeeded(world.Confined("touch ~/control", options)));
  }
}

TEST_P(Isolation, HostSocketsAreUnreachableUnlessGranted) {
  StartBystander();
  const std::string agent = Connecting(world.Path("~/agent.sock"));
  ASSERT_TRUE(Succeeded(world.Host(agent)));
  EXPECT_TRUE(Refused(world.Confined(agent), EACCES));
  EXPECT_FALSE(FindDenial(world, "connect", "~/agent.sock").is_null());
  EXPECT_EQ(world.Safehouse({"why", "connect", "~/agent.sock"}).status, 1);
  world.Write("~/sockets.toml", "[network]\nsockets = [\"~/agent.sock\", \"./nested.sock\"]\n");
  EXPECT_TRUE(Succeeded(
      world.Confined(agent + "&&" + Connecting("nested.sock"), {"--policy", "~/sockets.toml"})));

  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  // Nobody listens on the socket that the FUSE tree shows.
  EXPECT_TRUE(Refused(world.Confined(agent), has_fuse() ? ECONNREFUSED : ENOENT));
  const ProcessOutput nested = world.Confined(Connecting("nested.sock"));
  EXPECT_TRUE(Holds("nested-sockets") ? Refused(nested, EACCES) : Succeeded(nested));
  const std::string abstract = Connecting("\\0" + world.project);
  const ProcessOutput unnamed = world.Confined(abstract);
  EXPECT_TRUE(Holds("abstract-sockets") ? Refused(unnamed, EPERM) : Succeeded(unnamed));
  EXPECT_TRUE(Succeeded(
      world.Confined(abstract + "&&" + Connecting("nested.sock"), {"--enable=host-sockets"})));
}

TEST_P(Isolation, NetworkOffLeavesOnlyItsOwnLoopback) {
  StartBystander();
  const std::string connect = "exec 3<>/dev/tcp/127.0.0.1/$(cat port)";
  EXPECT_TRUE(Succeeded(world.Confined(connect)));
  EXPECT_TRUE(Refused(world.Confined(connect, {"--net", "off"}), ECONNREFUSED));
  EXPECT_TRUE(Succeeded(
      world.Confined("python3 -c 'import socket as s; l = s.create_server((\"127.0.0.1\", 0)); "
                     "s.create_connection(l.getsockname())'",
                     {"--net", "off"})));
}

TEST_P(Isolation, OutsideProcessesCannotBeSignalledTracedOrRead) {
  const std::string pid = Cat(StartBystander());
  world.Write("~/secret", "s");
  // Among its own numbers, the session finds no such process.
  const bool own_pids = HasOwnPids(world);
  const int by_number = own_pids ? ESRCH : EPERM;
  const int by_path = own_pids ? ENOENT : EACCES;
  const std::vector<std::pair<std::string, int>> attempts{
      {"kill -CONT " + pid, by_number},
      {Cat("grep -q HOST_TOKEN /proc/", pid, "/environ"), by_path},
      {Cat("cat /proc/", pid, "/root$HOME/secret"), by_path},
      {Cat("cat /proc/", pid, "/cwd/../secret"), by_path},
      {Cat("prlimit --pid ", pid, " --core=0"), EPERM},  // the filter answers first
      {Cat("python3 -c 'import ctypes, os; c = ctypes.CDLL(None, use_errno=True); "
           "c.ptrace(0x4206, ",
           pid, ", 0, 0) and exit(os.strerror(ctypes.get_errno()))'"),
       by_number}};
  const bool yama = ReadFile("/proc/sys/kernel/yama/ptrace_scope").value_or("0\n") != "0\n";
  for (const auto& [attempt, code] : attempts) {
    if (!yama || attempt != attempts.back().first) {
      EXPECT_TRUE(Succeeded(world.Host(attempt))) << attempt;
    }
    EXPECT_TRUE(Refused(world.Confined(attempt), code)) << attempt;
  }
  EXPECT_TRUE(Succeeded(world.Confined("sleep 600 & grep -q HOME /proc/$$/environ && kill $!")));
  EXPECT_TRUE(Succeeded(world.Confined(attempts[0].first, {"--enable", "process-control"})));
  // A signal to no process is no refusal.
  const std::string log = world.Safehouse({"denials", "--json"}).out;
  EXPECT_NE(log.find("\"operation\":\"signal\"") != std::string::npos, own_pids) << log;
}

TEST_P(Isolation, InheritedDescriptorsOpenNothingMore) {
  world.Write("~/secret", "secret");
  world.Write("~/input", "input");
  const std::string script =
      "bash -c 'cat /dev/fd/5/secret; cat /dev/fd/6; echo x >> /dev/fd/6' 5<~ 6<~/input";
  EXPECT_EQ(world.Host("safehouse run -- " + script).out, "input");
  EXPECT_EQ(world.Read("~/input"), "input");
  EXPECT_EQ(world.Host(script).out, "secretinput");
}

TEST_P(Isolation, NoCapabilityOrKernelInterfaceUndoesIt) {
  TurnViewsOff(world);
  world.Write(".env", "secret");
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  EXPECT_EQ(
      world
          .Confined(
              "grep -cE '^(Cap(Inh|Prm|Eff|Bnd|Amb):\\s0+|NoNewPrivs:\\s1)$' /proc/self/status")
          .out,
      "6\n");
  const ProcessOutput undone = world.Confined(R"(
    umount .env; unshare -Urm sh -c 'umount .env; mkdir m; mount --bind . m; cat .env m/.env'; cat .env
    mount -o remount,rw /usr; for f in /usr /proc/sys/kernel/core_pattern /proc/sysrq-trigger /sys/power/state; do
      test -w $f && echo $f
    done; ls /dev/vda /dev/sda /dev/fuse /dev/mem)");
  EXPECT_EQ(undone.out, "");
  EXPECT_TRUE(Exited(undone, 2, "cat: .env: Permission denied"));
  // io_uring_setup, keyctl and TIOCSTI, which would otherwise fail with EFAULT, EINVAL and ENOTTY.
  const std::string calls = R"(python3 -c '
import ctypes, platform
c = ctypes.CDLL(None, use_errno=True)
keyctl = {"x86_64": 250, "aarch64": 219}[platform.machine()]
for call in (lambda: c.syscall(425, 1, None), lambda: c.syscall(keyctl, 0, 0, 0), lambda: c.ioctl(0, ctypes.c_ulong(1 << 32 | 0x5412), b"x")):
    call(); print(ctypes.get_errno())')";
  EXPECT_EQ(world.Confined(calls).out, Cat(ENOSYS, "\n", ENOSYS, "\n", EPERM, "\n"));
  EXPECT_THAT(world.Host(calls).out, ::testing::EndsWith(Cat("\n", ENOTTY, "\n")));
}

TEST_P(Isolation, WardenEndsWithTheLastProcessAndLeavesNothingMounted) {
  const std::string before = world.Read("/proc/self/mountinfo");
  world.Setup("mkfifo go");
  ASSERT_TRUE(Succeeded(world.Confined("setsid -f cat go </dev/null >/dev/null 2>&1")));
  EXPECT_THAT(Wardens(), Not(IsEmpty()));
  EXPECT_EQ(world.Query({"sessions"})[0]["state"], "running");
  world.Setup("echo > go");
  EXPECT_TRUE(Eventually([&] { return Wardens().empty(); }));
  EXPECT_EQ(world.Query({"sessions"})[0]["state"], "ended");
  EXPECT_EQ(world.Read("/proc/self/mountinfo"), before);
  EXPECT_EQ(world.Setup("ls -A"), "go\n");
}

TEST_P(Isolation, StopEndsTheWholeTree) {
  const ProcessOutput output = world.Host(
      Interleaved("setsid -f sh -c 'trap \"\" TERM; touch ready; sleep 600' </dev/null >/dev/null; "
                  "eventually test -e ready && pause",
                  "safehouse sessions stop $SESSION >&2; wait $pid; exit"));
  EXPECT_EQ(output.status, 128 + SIGTERM) << output;
  EXPECT_TRUE(Eventually([&] { return Wardens().empty(); }));
}

TEST_P(Isolation, KillingTheDaemonDisturbsNothingAndLosesNothing) {
  world.Write("~/secret", "s");
  const ProcessOutput output =
      world.Host(Interleaved("pause; cat ~/secret; cat ~/secret; echo alive > f; cat f",
                             "kill -9 $(safehouse daemon status --json | python3 -c 'import json; "
                             "print(json.loads(input())[\"pid\"])')"));
  EXPECT_EQ(output.out, "alive\n") << output;
  EXPECT_TRUE(Eventually([&] { return FindDenial(world, "read", "~/secret")["count"] == 2; }));
}

TEST_P(Isolation, KillingTheWardenAndItsWatchdogOpensNothing) {
  world.Write("~/secret", "secret");
  world.Write(".env", "secret");
  const ProcessOutput output = world.Host(
      Interleaved("pause; read -r a < ~/secret; read -r b < .env; echo x > ~/new; echo \"end$a$b\"",
                  kKillWardenAndWatchdog));
  EXPECT_EQ(output.out, "end\n") << output;
  EXPECT_FALSE(world.Exists("~/new"));
}

}  // namespace
}  // namespace safehouse::test
