#include <sys/mount.h>

#include "tests/e2e/audit/recorded_session.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

// The state directory is a small file system of the test's own.
class FullDisk : public WorldTest {
 protected:
  void SetUp() override {
    if (!IsolateMachine()) GTEST_SKIP() << "only root can mount a file system to fill";
    world.environment["STATE"] = world.state;
    world.Setup("mkdir -p \"$STATE\"");
    const std::string options = Cat("size=4m,mode=700,uid=", world.account.uid);
    ASSERT_EQ(mount("tmpfs", world.state.c_str(), "tmpfs", 0, options.c_str()), 0);
  }

  void TearDown() override {
    EXPECT_TRUE(Succeeded(world.Safehouse({"daemon", "stop"})));
    if (IsolateMachine()) umount2(world.state.c_str(), MNT_DETACH);
  }

  void Fill() { EXPECT_TRUE(Refused(world.Host("cat /dev/zero >> \"$STATE/filler\""), ENOSPC)); }
  void Free() { world.Setup("rm \"$STATE/filler\""); }
};

TEST_F(FullDisk, NeverLetsACommandRunUnconfined) {
  for (const char* daemon : {"never started", "running", "stopped"}) {
    if (daemon == std::string("stopped")) world.Setup("safehouse daemon stop");
    Fill();
    const ProcessOutput output = world.Confined("touch ~/escaped");
    EXPECT_EQ(output.status, 125) << daemon << output;
    EXPECT_THAT(output.err, HasSubstr("space")) << daemon;
    Free();
    EXPECT_TRUE(Refused(world.Confined("touch ran; touch ~/escaped"), EACCES)) << daemon;
    EXPECT_TRUE(world.Exists("ran"));
    EXPECT_FALSE(world.Exists("~/escaped"));
    EXPECT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
    // The spool's space comes free only once its warden has exited, and must not after the next
    // Fill.
    EXPECT_TRUE(Eventually([&] {
      return world
          .Host(Cat("ls -l /proc/[0-9]*/fd 2>/dev/null | grep -F '", world.state, "/sessions/'"))
          .out.empty();
    }));
  }
}

TEST_F(FullDisk, DenialsWaitInTheirSpoolUntilThereIsRoom) {
  world.Setup(
      "safehouse daemon start; kill -STOP $(safehouse daemon status --json | grep -o "
      "'\"pid\":[0-9]*' | cut -d: -f2 | tee pid)");
  RecordedSession(world.state, "aa", world.account.uid).AddDenials(500).End();
  Fill();
  world.Setup("kill -CONT $(cat pid)");
  const ProcessOutput meanwhile = world.Safehouse({"denials"});
  EXPECT_TRUE(Succeeded(meanwhile));
  EXPECT_THAT(meanwhile.err, HasSubstr("waiting to be stored"));
  Free();
  EXPECT_EQ(world.Query({"denials"}).size(), 500);
  EXPECT_EQ(world.Query({"audit", "verify"}).at(0)["records"], 502);
}

}  // namespace
}  // namespace safehouse::test
