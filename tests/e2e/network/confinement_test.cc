// The gateway's own sandbox.
#include "lib/base/unix_socket.h"
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

// Into the project, since the test account may be unable to enter the build tree.
void InstallProbe(const World& world) {
  world.Write("probe",
              Must(ReadFile(BuildPath("tests/e2e/network/gateway_probe"), 512 * kMebibyte)), 0755);
}

class GatewayConfinement : public EverySettingTest {};
IN_EVERY_SETTING(GatewayConfinement);

TEST_P(GatewayConfinement, RefusesFilesProgramsProcessesAndSockets) {
  InstallProbe(world);
  world.Write("~/key", "canary");
  const UniqueFd agent = Must(ListenUnix(world.Path("~/agent")));
  ASSERT_EQ(chown(world.Path("~/agent").c_str(), world.account.uid, world.account.gid), 0);
  const auto expect_refused = [&](const std::string& attempt, int code) {
    EXPECT_TRUE(Refused(world.Host("./probe confined " + attempt), code)) << attempt;
    EXPECT_TRUE(Succeeded(world.Host("./probe free " + attempt))) << attempt;
  };
  expect_refused("read ~/key", kIsDarwin ? EPERM : EACCES);
  for (const char* attempt :
       {"write ~/key", "delete ~/key", "exec /usr/bin/true", "fork", "signal", "unix ~/agent"}) {
    expect_refused(attempt, kIsDarwin ? EPERM : ENOSYS);
  }
  if (kIsDarwin) return;
  expect_refused("trace", ENOSYS);
  expect_refused("read /proc/$$/environ", EACCES);
  if (GetParam() == Setting::kRoot) expect_refused("read /etc/passwd", EACCES);
}

class ConfinedGateway : public OnlineWorld {
 protected:
  // With an empty /etc and /run of its own, which `prepare` fills as root. The probe runs as
  // `uid`, and `change` happens once it is confined.
  [[nodiscard]] ProcessOutput Connect(uid_t uid, std::string_view prepare,
                                      std::string_view change = ":") const {
    const std::string script =
        Cat("set -e; umask 022; mount -t tmpfs x /etc; mount -t tmpfs x /run\n",
            "save() { mkdir -p ${1%/*}; echo nameserver ", kServerAddress,
            " >$1.new; mv $1.new $1; }\n", prepare, "\ncoproc setpriv --reuid ", uid,
            " ./probe confined connect api.example.test\n", "probe=$!; read -u ${COPROC[0]}; ",
            change, "; echo >&${COPROC[1]}; wait $probe");
    return Must(CaptureProcess(
        {.arguments = {"unshare", "--mount", "bash", "-c", script}, .directory = world.project}));
  }
};

TEST_F(ConfinedGateway, ResolvesThroughALinkedOrReplacedResolvConf) {
  InstallProbe(world);
  const uid_t user = world.account.uid;
  for (const uid_t uid : {uid_t{0}, user}) {
    EXPECT_TRUE(Succeeded(Connect(uid, "save /run/odd/dns; ln -s /run/odd/dns /etc/resolv.conf")));
    EXPECT_TRUE(Succeeded(Connect(uid, R"(file=/run/systemd/resolve/stub-resolv.conf
        save $file; : >$file; ln -s $file /etc/resolv.conf)",
                                  "save $file")));
  }
  EXPECT_TRUE(Succeeded(Connect(user, ": >/etc/resolv.conf", "save /etc/resolv.conf")));
  EXPECT_TRUE(Exited(Connect(user, ": >/etc/resolv.conf"), 1, "api.example.test: "));
}

TEST_F(ConfinedGateway, TheRunningGatewayAndItsHelperAreFiltered) {
  StartSession("curl -s api.example.test >page; await end", {"--allow-host=api.example.test"});
  AwaitFile("page");
  const auto filters = [](const std::string& status) {
    return std::stoi(status.substr(status.find("Seccomp_filters:") + 16));
  };
  const int inherited = filters(Must(ReadFile("/proc/self/status"))) + 1;  // with the warden's
  ASSERT_EQ(GatewayProcesses().size(), 2);
  for (const pid_t pid : GatewayProcesses()) {
    for (const DirectoryEntry& thread : Must(ListDirectory(Cat("/proc/", pid, "/task")))) {
      const std::string status =
          Must(ReadFile(Cat("/proc/", pid, "/task/", thread.name, "/status")));
      EXPECT_EQ(filters(status), inherited + 1);
      EXPECT_THAT(status, HasSubstr("NoNewPrivs:\t1"));
      EXPECT_THAT(status, HasSubstr("CapPrm:\t0000000000000000"));
    }
  }
}

}  // namespace
}  // namespace safehouse::test
