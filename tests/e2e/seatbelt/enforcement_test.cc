#include "lib/base/platform.h"
#include "tests/support/world.h"

// Apple's kernel judges these, so they check what the oracle can only assume.
namespace safehouse::test {
namespace {

class SeatbeltEnforcementTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!kIsDarwin) GTEST_SKIP() << "Seatbelt exists on macOS only";
    world.emplace(Setting::kUserWithFuse, "a b\"c\\d[1]*é");
    world->Write("~/.ssh/id", "secret");
    world->Write("sub/key", "secret");
    world->Write("sub/plain", "plain");
  }

  // `refused` fails in the session alone, and `control` works there.
  void ExpectRefused(const std::string& refused, const std::string& control,
                     const Strings& options = {}, int code = EACCES) {
    EXPECT_TRUE(Succeeded(world->Confined(control, options))) << control;
    EXPECT_TRUE(Refused(world->Confined(refused, options), code)) << refused;
    EXPECT_TRUE(Succeeded(world->Host(refused))) << refused;
  }

  std::optional<World> world;
};

TEST_F(SeatbeltEnforcementTest, HomeIsClosedAndTheProjectOpen) {
  ExpectRefused("cat ~/.ssh/id", "cat sub/plain");
  ExpectRefused("echo x >~/notes", "echo x >notes; echo x >\"$TMPDIR/x\"");
  ExpectRefused("ls ~/Library/Application\\ Support/safehouse", "ls ~", {"--add-dirs", "~"});
}

TEST_F(SeatbeltEnforcementTest, DenyHoldsUnderAnyOtherName) {
  const Strings deny{"--deny", "sub/key"};
  ExpectRefused("cat SUB/KEY", "cat SUB/PLAIN", deny);
  ExpectRefused("cp -c sub/key clone", "cp -c sub/plain clone2", deny);
  ExpectRefused("ln sub/key link", "ln sub/plain link2", deny);
  ExpectRefused("mv sub moved", "mkdir a && mv a b", deny);
  ExpectRefused("echo x >.ENV && cat .env", "echo x >.env.example");
}

TEST_F(SeatbeltEnforcementTest, OtherProcessesAreOutOfReach) {
  ExpectRefused(Cat("kill -0 ", getpid()), "sleep 600 & kill $!", {}, EPERM);
}

TEST_F(SeatbeltEnforcementTest, NetworkOffClosesLoopbackToo) {
  const std::string loop = R"(perl -MIO::Socket::INET -e '
    $s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1") or die $!;
    IO::Socket::INET->new("127.0.0.1:" . $s->sockport) or die $!')";
  EXPECT_TRUE(Succeeded(world->Confined(loop)));
  EXPECT_TRUE(Refused(world->Confined(loop, {"--net", "off"}), EPERM));
}

TEST_F(SeatbeltEnforcementTest, SandboxExecTakesThePrintedProfile) {
  for (const char* features : {"ssh", "agent-safehouse,all-agents,all-apps"}) {
    world->Setup(Cat("safehouse profile --enable ", features, " >~/p.sb"));
    EXPECT_TRUE(Succeeded(world->Host("sandbox-exec -f ~/p.sb /bin/cat sub/plain")));
    EXPECT_TRUE(Refused(world->Host("sandbox-exec -f ~/p.sb /bin/cat ~/.ssh/id"), EACCES));
  }
}

TEST_F(SeatbeltEnforcementTest, DenialsReachTheLogAndTheSessionEnds) {
  if (world->Host("id -Gn | grep -qw admin").status != 0) GTEST_SKIP() << "needs an admin user";
  EXPECT_TRUE(Refused(world->Confined("cat ~/.ssh/id"), EACCES));
  EXPECT_THAT(world->Safehouse({"denials"}).out, HasSubstr(".ssh/id"));
  EXPECT_TRUE(Succeeded(world->Confined(R"(for _ in $(seq 600); do
      cat ~/.ssh/id; grep -q .ssh/id "$SAFEHOUSE_DENIALS" && exit; sleep 0.1
    done; exit 1)")));
  EXPECT_TRUE(Eventually([&] { return world->Query({"sessions"}).at(0)["state"] != "running"; }));
}

TEST_F(SeatbeltEnforcementTest, MktempStaysInTheSessionsFolder) {
  EXPECT_TRUE(Succeeded(world->Confined(R"(for options in "" -d "-t name" "-d -t name"; do
      [[ $(mktemp $options) == "$TMPDIR"/* ]] || exit
    done)")));
}

TEST_F(SeatbeltEnforcementTest, ApplesGitHasACacheOfItsOwn) {
  const ProcessOutput output = world->Confined(R"(/usr/bin/git --version && test -s "$xcrun_db")");
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(output.err, "");
}

TEST_F(SeatbeltEnforcementTest, ACopyKeepsACompressedFileAndUnlocksALockedOne) {
  world->Setup(R"(seq 100000 >~/numbers && ditto --hfsCompression ~/numbers packed &&
      chflags uchg sub/plain && ls -lO packed | grep -q compressed)");
  const ProcessOutput output = world->Confined("tail -n 1 packed && rm sub/plain", {"--copy"});
  world->Setup("chflags nouchg sub/plain");
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(output.out, "100000\n");
}

}  // namespace
}  // namespace safehouse::test
