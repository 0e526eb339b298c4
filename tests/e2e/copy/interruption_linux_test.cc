#include <sys/mount.h>

#include <csignal>

#include "tests/e2e/copy/fixture.h"
#include "tests/support/signal_at_call_linux.h"

namespace safehouse::test {
namespace {

class Interruption : public CopyTest {
 protected:
  using State = std::pair<TreeDescription, std::string>;

  void TearDown() override {
    if (!mounted_.empty()) umount2(mounted_.c_str(), MNT_DETACH);
  }

  void Prepare() {
    world.Setup(kSmallRepository +
                "mkdir gone shut; seq 3000 | tee gone/file > shut/file; chmod 555 shut");
    Session(
        "seq 4000 > numbers; git commit -qam second; rm -r gone other; mkdir other; "
        "seq 5000 | tee other/file > shut/file; ln -s other gone");
    before = Now();
    ASSERT_TRUE(Succeeded(Apply()));
    after = Now();
    ASSERT_TRUE(Succeeded(Changes({"undo"})));
    ASSERT_NE(before, after);
  }

  State Now() const {
    return {Project(),
            world.Setup("git rev-parse HEAD; git ls-files -s; find .git -name '*.lock'")};
  }

  ProcessSpec Helper(const std::string& verb) const {
    return world.Spec({world.prefix + "/libexec/safehouse/safehouse-copy", "changes", verb,
                       verb == "list" ? "--json" : "--yes"});
  }

  bool KillDuring(const std::string& verb, int count) const {
    return SignalAtCall(Helper(verb), count, SIGKILL).has_value();
  }

  // As KillAtEveryStep, but no later command has to mend anything.
  void InterruptAtEveryStep(const std::string& verb, const std::string& opposite,
                            const State& start, const State& end) {
    int rolled_back = 0;
    for (int step = 1;; ++step) {
      const int signal = std::array{SIGINT, SIGTERM, SIGHUP}.at(step % 3);
      const UniqueFd log = Must(OpenFile(world.Path("~/log"), O_WRONLY | O_CREAT | O_TRUNC));
      ProcessSpec spec = Helper(verb);
      spec.descriptors = {-1, log.get(), log.get()};
      spec.before_exec = [signal, become = spec.before_exec] {
        return std::signal(signal, SIG_DFL) != SIG_ERR && become();
      };
      const std::optional<int> status = SignalAtCall(spec, step, signal);
      if (!status) break;
      ASSERT_EQ(Now(), status == 0 ? end : start) << "step " << step;
      if (status == 0) {
        EXPECT_THAT(world.Read("~/log"), HasSubstr(verb == "apply" ? "Applied" : "Undid"));
        ASSERT_TRUE(Succeeded(Changes({opposite, "--yes"})));
        continue;
      }
      EXPECT_EQ(status, 128 + signal);
      // Until the transaction begins there is nothing to roll back, and nothing to say.
      if (rolled_back == 0 && world.Read("~/log").empty()) continue;
      EXPECT_THAT(world.Read("~/log"), HasSubstr("interrupted; rolled back"));
      ++rolled_back;
    }
    EXPECT_EQ(Now(), end);
    EXPECT_GT(rolled_back, 10);
  }

  // Kills `verb` at each of its steps in turn. `opposite` takes back a run that went through.
  void KillAtEveryStep(const std::string& verb, const std::string& opposite, const State& start,
                       const State& end) {
    int rolled_back = 0;
    int finished = 0;
    for (int step = 1; KillDuring(verb, step); ++step) {
      // The recovery is cut short too.
      KillDuring("list", 1 + step % 7);
      ASSERT_TRUE(Succeeded(Changes({"list"})));
      const State state = Now();
      ASSERT_TRUE(state == start || state == end) << "killed at step " << step;
      ++(state == start ? rolled_back : finished);
      if (state == end) {
        ASSERT_TRUE(Succeeded(Changes({opposite, "--yes"}))) << step;
      }
    }
    EXPECT_EQ(Now(), end);
    EXPECT_GT(rolled_back, 10);
    EXPECT_GT(finished, 5);
  }

  void MountSmallDisk(const std::string& path) {
    world.Setup("mkdir -p " + path);
    const std::string options = Cat("size=1m,mode=755,uid=", world.account.uid);
    ASSERT_EQ(mount("tmpfs", path.c_str(), "tmpfs", 0, options.c_str()), 0);
    mounted_ = path;
  }

  void LeaveFreePages(int pages) const {
    world.Setup(Cat("cd ", mounted_, "; mkdir -p .git; ",
                    IsRefused("cat /dev/zero > .git/ballast", ENOSPC), "; truncate -s -",
                    pages * 4096, " .git/ballast"));
  }

  void ApplyWithEverMoreRoom() {
    Prepare();
    int failures = 0;
    for (int pages = 0; pages < 200; pages += 1 + pages / 10) {
      LeaveFreePages(pages);
      const ProcessOutput applied = Apply();
      LeaveFreePages(100);
      ASSERT_TRUE(Succeeded(Changes({"list"})));
      if (applied.status == 0 || Now() == after) break;
      ++failures;
      EXPECT_THAT(applied.err, HasSubstr("No space left"));
      ASSERT_EQ(Now(), before) << pages << " pages free";
    }
    EXPECT_GT(failures, 3);
    ASSERT_TRUE(Now() == after) << failures;
    ASSERT_TRUE(Succeeded(Changes({"undo"})));
    EXPECT_TRUE(Now() == before);
  }

  State before;
  State after;

 private:
  std::string mounted_;
};

TEST_F(Interruption, AKilledApplyIsFinishedOrRolledBack) {
  Prepare();
  KillAtEveryStep("apply", "undo", before, after);
}

TEST_F(Interruption, AKilledUndoIsFinishedOrRolledBack) {
  Prepare();
  ASSERT_TRUE(Succeeded(Apply()));
  KillAtEveryStep("undo", "apply", after, before);
}

TEST_F(Interruption, AnInterruptedApplyOrUndoRollsBackAndSaysSo) {
  Prepare();
  ASSERT_NO_FATAL_FAILURE(InterruptAtEveryStep("apply", "undo", before, after));
  InterruptAtEveryStep("undo", "apply", after, before);
}

TEST_F(Interruption, AnIgnoredSignalInterruptsNothing) {
  Prepare();
  ProcessSpec spec = Helper("apply");
  spec.before_exec = [become = spec.before_exec] {
    return std::signal(SIGHUP, SIG_IGN) != SIG_ERR && become();
  };
  EXPECT_EQ(SignalAtCall(spec, 10, SIGHUP), 0);
  EXPECT_EQ(Now(), after);
}

TEST_F(Interruption, RollingBackKeepsWhatTheUserWroteAfterTheKill) {
  world.Setup("echo old | tee a z");
  Session("echo new | tee a z");
  for (int step = 1; world.Read("a") != "new\n"; ++step) {
    ASSERT_TRUE(Succeeded(Changes({"list"})));
    ASSERT_TRUE(KillDuring("apply", step));
  }
  world.Setup("echo mine > a");
  EXPECT_THAT(Changes({"list"}).err, HasSubstr("its earlier version is a.before-"));
  EXPECT_EQ(world.Setup("cat a a.before-* z"), "mine\nold\nold\n");
}

class FullDisk : public Interruption {
 protected:
  void SetUp() override {
    if (!IsolateMachine()) GTEST_SKIP() << "mounting a small file system takes root";
  }
};

TEST_F(FullDisk, UnderTheProjectLosesNothing) {
  MountSmallDisk(world.project);
  ApplyWithEverMoreRoom();
}

TEST_F(FullDisk, UnderTheStateDirectoryLosesNothing) {
  MountSmallDisk(world.state);
  ApplyWithEverMoreRoom();
}

TEST_F(FullDisk, WhileCopyingLeavesNoHalfCopy) {
  MountSmallDisk(world.state);
  world.Setup("seq 400000 > large");
  EXPECT_THAT(ErrorOf(Launch()), HasSubstr("free some space"));
  EXPECT_THAT(Must(ListDirectory(world.state + "/copies/v1")), IsEmpty());
  world.Setup("rm large; truncate -s 1G sparse");
  EXPECT_EQ(ErrorOf(Launch()), "");
}

}  // namespace
}  // namespace safehouse::test
