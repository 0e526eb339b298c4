#include <sys/mount.h>

#include "daemon/audit/audit_log.h"
#include "daemon/audit/queries.h"
#include "tests/e2e/audit/recorded_session.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

using ::testing::AllOf;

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

// A session that is refused once, waits for the disk to fill, and is refused 200 times more.
class FillingDisk : public FullDisk {
 protected:
  void SetUp() override {
    FullDisk::SetUp();
    if (IsSkipped()) return;
    world.Write("agent", R"sh(
      await() { until [ -e "$1" ]; do sleep 0.02; done; }
      echo >~/first; touch started; await filled
      for i in $(seq 200); do echo >~/refused-$i; done; touch refused; await freed
      echo >~/last)sh");
    session_ = Must(StartProcess(world.Spec({"safehouse", "run", "--", "bash", "agent"})));
    ASSERT_TRUE(Eventually([&] { return world.Exists("started"); }));
    id_ = world.Query({"sessions"}).at(0)["id"];
    spool_ = Must(OpenFile(SpoolPath(world.state, id_), O_RDONLY));
    // The daemon would use and release space of its own.
    world.Setup("safehouse daemon stop");
    Fill();
    world.Write("filled", "");
    ASSERT_TRUE(Eventually([&] { return world.Exists("refused"); }));
  }

  // With a record or without.
  uint64_t RefusalsInSpool() const {
    uint64_t count = 0;
    const SpoolBatch batch = Must(ReadSpool(spool_.get(), 0, 100000));
    for (const v1::Event& event : batch.events) {
      count += event.dropped().count();
      if (event.denial().target().starts_with(world.home + "/refused-")) ++count;
    }
    return count;
  }

  void EndSession() {
    world.Write("freed", "");
    EXPECT_EQ(WaitForExit(session_), 1);
    EXPECT_TRUE(Eventually([&] { return !SpoolHasWriter(spool_.get()); }));
  }

  void ExpectAllCounted() {
    const Json session = world.Query({"sessions"}).at(0);
    EXPECT_EQ(session["state"], "ended");
    const size_t unrecorded = session["unrecorded_denial_count"];
    EXPECT_GT(unrecorded, 100);
    EXPECT_EQ(world.Query({"denials"}).size() + unrecorded, 202);
    const std::string warning = Cat(unrecorded, " more denials, which are counted but not kept: ",
                                    "they could not be written: No space left on device");
    for (const Strings& command : {Strings{"denials"}, Strings{"sessions", "show", id_}}) {
      EXPECT_THAT(world.Safehouse(command).err, AllOf(HasSubstr(warning), Not(HasSubstr("share"))));
    }
    EXPECT_THAT(world.Safehouse({"audit", "export"}).out, HasSubstr("No space left on device"));
    EXPECT_TRUE(Succeeded(world.Safehouse({"audit", "verify"})));
  }

  pid_t session_ = 0;
  std::string id_;
  UniqueFd spool_;
};

TEST_F(FillingDisk, CountsEveryRefusalThoughTheSessionEndsOnAFullDisk) {
  EndSession();
  Free();
  ExpectAllCounted();
}

TEST_F(FillingDisk, WritesTheCountAtOnceAndRecordsAgainWhenThereIsRoom) {
  EXPECT_TRUE(Eventually([&] { return RefusalsInSpool() == 200; })) << RefusalsInSpool();
  Free();
  EndSession();
  ExpectAllCounted();
  EXPECT_EQ(world.Query({"denials"}).back()["target"], world.home + "/last");
}

// As on macOS, where denials reach the daemon through the system log.
TEST_F(FullDisk, CountsDenialsThatHaveNoSpool) {
  const std::string state = world.state + "/other";
  RecordedSession session(state, "aa");
  const std::unique_ptr<Store> store = Must(Store::Open(state));
  AuditLog log(*store, {}, state);
  ASSERT_THAT(log.CatchUp(), IsEmpty());
  Fill();
  for (int round = 0; round < 2; ++round) {
    const Result<> added = log.Add("aa", std::vector(100, DenialOf("/data")));
    ASSERT_FALSE(added);
    EXPECT_EQ(added.error().system_code, ENOSPC);
    log.CatchUp();
  }
  Free();
  log.CatchUp();
  const v1::DenialBatch batch = Must(store->Query(RecentDenials, v1::DenialQuery()));
  ASSERT_EQ(batch.warnings_size(), 1);
  EXPECT_THAT(batch.warnings(0).text(), AllOf(HasSubstr("200 more"), HasSubstr("No space left")));
}

}  // namespace
}  // namespace safehouse::test
