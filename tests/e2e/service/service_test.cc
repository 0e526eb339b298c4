#include <csignal>

#include "cli/daemon/service/service_manager.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

constexpr std::string_view kOddFolder = "a b\"\\[1]*é%h$x&<@NAME@";

// Stands in for the user's service manager, which a test must not touch: keeps one bit of state
// and records each call that changes something.
constexpr std::string_view kFakeManager = R"sh(#!/bin/sh
cd "${0%/*}"
case "$*" in
  *show-environment) ;;
  *is-active* | *is-enabled* | "print gui/"*/*) test -e loaded ;;
  print*) ;;
  *"enable --now"*) echo "$*" >>calls; touch loaded ;;
  bootstrap*)
    if rm busy 2>/dev/null; then exit 5; fi
    echo "$1" >>calls; touch loaded ;;
  bootout*) echo "$1" >>calls; rm loaded; touch busy ;;
  *disable*) echo "$*" >>calls; rm -f loaded ;;
esac
)sh";

class SystemdTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (kIsDarwin) GTEST_SKIP() << "systemd is Linux's";
    world.Write("~/manager/systemctl", kFakeManager, 0755);
    world.environment["PATH"].insert(0, world.Path("~/manager:"));
  }
  [[nodiscard]] Json Daemon(const std::string& verb) { return world.Query({"daemon", verb}).at(0); }

  World world{Setting::kUserWithFuse, kOddFolder};
  const std::string units = "~/.config/systemd/user/safehouse";
};

TEST_F(SystemdTest, InstallAndUninstallAreIdempotentAndKeepTheState) {
  ASSERT_EQ(Daemon("start")["running"], true);
  EXPECT_EQ(Daemon("install")["changed"], true);
  EXPECT_EQ(Daemon("status")["running"], false) << "the on-demand daemon makes way";
  const std::string calls = world.Read("~/manager/calls");
  EXPECT_THAT(calls, HasSubstr("--user enable --now safehouse.socket safehouse.service\n"));
  EXPECT_EQ(Daemon("install")["changed"], false);
  EXPECT_EQ(world.Read("~/manager/calls"), calls);

  EXPECT_EQ(Daemon("uninstall")["changed"], true);
  EXPECT_FALSE(world.Exists(units + ".socket") || world.Exists(units + ".service"));
  EXPECT_FALSE(world.Exists("~/manager/loaded"));
  EXPECT_TRUE(world.Exists(world.state + "/token"));
  EXPECT_EQ(Daemon("uninstall")["changed"], false);
}

TEST_F(SystemdTest, SystemdReadsOddPathsBackUnchanged) {
  ASSERT_EQ(Daemon("install")["changed"], true);
  const std::string verify =
      "XDG_RUNTIME_DIR=$(mktemp -d ~/run.XXX) systemd-analyze --user verify --man=no "
      "--recursive-errors=no ~/.config/systemd/user/safehouse.{socket,service} 2>&1";
  EXPECT_EQ(world.Setup(verify), "");
  const std::string dump = world.Setup("export SYSTEMD_LOG_LEVEL=debug; " + verify);
  EXPECT_THAT(
      dump,
      HasSubstr(R"(/a b\"\\[1]*\303\251%h$x&<@NAME@/home/.local/state/safehouse/daemon.sock)"))
      << "systemd prints a socket's address with C escapes";
  EXPECT_THAT(dump, HasSubstr(Cat("Environment: SAFEHOUSE_STATE_DIR=", world.state, "\n")));
  EXPECT_THAT(dump, HasSubstr("SocketMode: 0600"));
}

TEST_F(SystemdTest, ActivatedDaemonServesTheClient) {
  world.Setup("mkdir -p -m 700 " + ShellQuote(world.state));
  const pid_t activator =
      Must(StartProcess(world.Spec({"systemd-socket-activate", "-l", world.state + "/daemon.sock",
                                    "-E", "HOME", world.prefix + "/bin/safehoused"})));
  EXPECT_TRUE(Eventually([&] { return IsListening(world.state + "/daemon.sock"); }));
  const Json status = Daemon("start");
  EXPECT_EQ(status["socket_activated"], true);
  EXPECT_EQ(status["pid"], activator);
  kill(activator, SIGTERM);
  EXPECT_EQ(WaitForExit(activator), 0);
}

TEST_F(SystemdTest, LeavesTheUsersOwnUnitAloneAndExplainsAMissingManager) {
  world.Write(units + ".service", "[Service]\n");
  for (const char* verb : {"install", "uninstall"}) {
    EXPECT_THAT(world.Safehouse({"daemon", verb}).err, HasSubstr("not written by Safehouse"));
  }
  EXPECT_EQ(world.Read(units + ".service"), "[Service]\n");

  world.Write("~/manager/systemctl", "#!/bin/sh\nexit 1\n", 0755);
  const ProcessOutput output = world.Safehouse({"daemon", "install"});
  EXPECT_EQ(output.status, 125);
  EXPECT_THAT(output.err, HasSubstr("starts on demand"));
  EXPECT_FALSE(world.Exists(units + ".socket"));
}

TEST(LaunchdTest, PlistParsesWithOddPathsIntact) {
  const std::string home = Cat("/Users/", kOddFolder);
  const Locations locations{home, home + "/.config/safehouse", home + "/s", home + "/s"};
  const auto files = Must(RenderServiceFiles(ServiceKind::kLaunchd, locations, home + "/d"));
  const ProcessOutput parsed = Must(
      CaptureProcess({.arguments = {"python3", "-c",
                                    "import json, plistlib, sys\n"
                                    "print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))"}},
                     {.input = files.at(0).content}));
  ASSERT_TRUE(Succeeded(parsed));
  const Json plist = Json::parse(parsed.out);
  EXPECT_EQ(files[0].path,
            Cat(home, "/Library/LaunchAgents/", plist["Label"].get<std::string>(), ".plist"));
  EXPECT_EQ(plist["ProgramArguments"], Json::array({home + "/d"}));
  EXPECT_EQ(plist["Sockets"]["daemon"]["SockPathName"], home + "/s/daemon.sock");
  EXPECT_EQ(plist["Sockets"]["daemon"]["SockPathMode"], 0600);
  EXPECT_EQ(plist["RunAtLoad"], true);
}

TEST(LaunchdTest, ReloadsOnlyAChangedAgentAndOutwaitsTheBootout) {
  const ScratchDirectory home;
  const Locations locations{home.path(), home / "c/safehouse", home / "s", home / "s"};
  PutFile(home / "launchctl", kFakeManager, 0755);
  const ServiceManager launchd(ServiceKind::kLaunchd, locations, home.path());
  const auto install = [&](const std::string& program) {
    const auto files = Must(RenderServiceFiles(ServiceKind::kLaunchd, locations, program));
    return Must(InstallService(launchd, files, locations));
  };
  EXPECT_TRUE(install("/old/safehoused"));
  EXPECT_FALSE(install("/old/safehoused"));
  EXPECT_TRUE(install("/new/safehoused"));
  EXPECT_TRUE(Must(UninstallService(launchd, ServicePaths(ServiceKind::kLaunchd, locations))));
  EXPECT_EQ(Must(ReadFile(home / "calls")), "bootstrap\nbootout\nbootstrap\nbootout\n");
}

TEST(ServiceFilesTest, RefusesWhatNoServiceFileCanHold) {
  for (const ServiceKind kind : {ServiceKind::kLaunchd, ServiceKind::kSystemd}) {
    const std::string long_path = "/" + std::string(100, 's');
    EXPECT_THAT(ErrorOf(RenderServiceFiles(kind, {"/h", "/h/c", long_path, "/h/s"}, "/d")),
                HasSubstr("shorter path"));
    EXPECT_THAT(ErrorOf(RenderServiceFiles(kind, {"/h", "/h/c", "/s", "/s"}, "/d\nExecStart=/x")),
                HasSubstr("cannot name"));
    EXPECT_NE(ServiceName(kind, {"/h", "/h/c", "/a", "/s"}),
              ServiceName(kind, {"/h", "/h/c", "/s", "/s"}));
  }
}

TEST(ServiceFilesTest, HomebrewPathSurvivesAnUpgrade) {
  const ScratchDirectory brew;
  const std::string program = brew / "Cellar/safehouse/1.0/bin/safehoused";
  PutFile(program, "");
  EXPECT_EQ(LastingProgramPath(program), program);
  Must(MakeDirectories(brew / "opt"));
  ASSERT_EQ(symlink("../Cellar/safehouse/1.0", (brew / "opt/safehouse").c_str()), 0);
  EXPECT_EQ(LastingProgramPath(program), brew / "opt/safehouse/bin/safehoused");
}

}  // namespace
}  // namespace safehouse::test
