// What undo cannot save, and what it does when the disk fills or a process is killed.
#include <sys/mount.h>

#include <csignal>

#include "tests/e2e/session/denial_log.h"
#include "tests/e2e/undo/fixture.h"
#include "tests/support/signal_at_call_linux.h"

namespace safehouse::test {
namespace {

class Gaps : public WorldTest, public Undoing {
 protected:
  Gaps() : Undoing(world) {}

  void TearDown() override {
    if (!mounted_.empty()) umount2(mounted_.c_str(), MNT_DETACH);
  }

  void PutStoreOnSmallDisk() {
    mounted_ = world.state + "/history";
    world.Setup(Cat("mkdir -p '", mounted_, "'"));
    ASSERT_EQ(mount("tmpfs", mounted_.c_str(), "tmpfs", 0,
                    Cat("size=2m,mode=700,uid=", world.account.uid).c_str()),
              0);
  }

  // Kills an undo at each of its calls in turn.
  void KillUndoAtEveryCall() {
    world.Setup("mkdir gone shut; seq 300 | tee gone/file > shut/file; chmod 555 shut");
    const State before = Now();
    Session(
        "sh -c 'seq 400 > numbers; git add numbers; rm -r other; mv gone other; echo x > "
        "shut/file; ln -s other gone; chmod 700 .gitignore'");
    const State after = Now();
    const auto helper = [&](const char* verb) {
      return world.Spec({world.prefix + "/libexec/safehouse/safehouse-undo", verb,
                         verb == std::string("undo") ? "--yes" : "--json"});
    };
    int rolled_back = 0;
    int finished = 0;
    for (int call = 1; SignalAtCall(helper("undo"), call, SIGKILL); ++call) {
      SignalAtCall(helper("history"), 1 + call % 7, SIGKILL);  // the recovery is cut short too
      const bool is_undone = world.Query({"history"}).at(0)["undone"];
      ASSERT_EQ(Now(), is_undone ? before : after) << "killed at call " << call;
      ++(is_undone ? finished : rolled_back);
      if (is_undone) {
        ASSERT_TRUE(Succeeded(Redo())) << call;
      }
    }
    EXPECT_EQ(Now(), before);
    EXPECT_GT(rolled_back, 10);
    EXPECT_GT(finished, 2);
  }

  std::string mounted_;
};

TEST_F(Gaps, WhatToolsMakeIsLeftOutAndNamed) {
  world.Setup(
      "mkdir -p node_modules/.bin target build fixture/node_modules __pycache__; touch "
      "target/CACHEDIR.TAG __pycache__/a.pyc; "
      "echo mine | tee node_modules/a target/a build/notes fixture/node_modules/a");
  Session("rm -r node_modules target build fixture __pycache__");
  EXPECT_THAT(world.Setup("safehouse history"),
              HasSubstr("not saved: node_modules, target (dependencies and build output"));
  const ProcessOutput undone = Undo({"--json"});
  ASSERT_TRUE(Succeeded(undone));
  const Json outcome = Json::parse(undone.out);
  EXPECT_EQ(outcome["complete"], false);
  EXPECT_EQ(outcome["not_restored"].size(), 3);
  // A person's folder of the same name is no tool's.
  EXPECT_EQ(world.Setup("cat build/notes fixture/node_modules/a"), "mine\nmine\n");
  EXPECT_FALSE(world.Exists("node_modules"));
}

TEST_F(Gaps, AStepThatSavedNothingIsNotPassedOver) {
  world.Setup("mkdir -p node_modules/.bin");
  Session("rm other; rm -r node_modules");
  EXPECT_TRUE(Exited(Undo(), 1, "not restored: node_modules"));
  EXPECT_FALSE(world.Exists("other"));
}

TEST_F(Gaps, WhatIsMovedIntoALeftOutFolderIsSavedFirst) {
  world.Setup("mkdir -p node_modules/.bin src; echo mine > src/a");
  Session("sh -c 'mv src node_modules; rm -r node_modules'");
  EXPECT_TRUE(Succeeded(Undo()));
  EXPECT_EQ(world.Read("src/a"), "mine\n");
}

TEST_F(Gaps, SoIsAFolderOfMoreFilesThanTheWardenFollowsAtOnce) {
  world.Setup("mkdir -p node_modules/.bin src; cd src; seq 10100 | xargs touch");
  Session("sh -c 'mv src node_modules; rm -r node_modules'");
  EXPECT_TRUE(Succeeded(Undo()));
  EXPECT_EQ(world.Setup("ls src | wc -l"), "10100\n");
}

TEST_F(Gaps, AFolderThatIsMovedInFromTmpLeavesNoGap) {
  world.Setup("mkdir src; echo mine > src/a");
  const State before = Now();
  Session("made=$(mktemp -d); echo new > $made/b; rm -r src; mv $made src");
  EXPECT_TRUE(Succeeded(Undo({"--all"})));
  EXPECT_EQ(Now(), before);
}

TEST_F(Gaps, TheStoreKeepsToItsSizeAndLosesLargeFilesFirst) {
  world.Write("~/.config/safehouse/policy.toml", "undo.max_size = '4M'\n");
  world.Setup(
      "for n in 1 2 3; do head -c 1900K /dev/urandom > large$n; done; head -c 3M /dev/urandom > "
      "huge");
  Session("rm numbers; echo x >> huge; rm large1; rm large2; rm large3");
  AwaitEnd();
  EXPECT_LE(SavedBytes(), 4 << 20);
  const ProcessOutput undone = Undo({"--all"});
  EXPECT_TRUE(Exited(undone, 2, "not restored: huge (it was too large to save)"));
  EXPECT_THAT(undone.out, HasSubstr("(its saved version was removed to make room)"));
  EXPECT_TRUE(world.Exists("numbers"));
}

TEST_F(Gaps, AFolderWithTrackedFilesIsNoToolsAlone) {
  world.Setup(
      "mkdir build; touch build/CMakeCache.txt build/release.sh; git add -f build/release.sh; echo "
      "edit > build/release.sh");
  Session("rm -rf .git/index build");
  EXPECT_TRUE(Exited(Undo(), 0, "Undone. "));
  EXPECT_EQ(world.Read("build/release.sh"), "edit\n");
}

TEST_F(Gaps, ALargeUndoCostsNoOtherHistory) {
  world.Write("~/.config/safehouse/policy.toml", "undo.max_size = '4M'\n");
  world.Setup("mkdir .gradle; echo mine > .gradle/init; git add -f .gradle");
  Session("rm -r .gradle");
  Session("head -c 6M /dev/zero > model");
  EXPECT_TRUE(Exited(Undo(), 0, "delete   model"));
  EXPECT_TRUE(Exited(Undo(), 0, "restore  .gradle/init"));
}

TEST_F(Gaps, UndoNeverDeletesTheOnlyCopyOfWhatWasNotSaved) {
  world.Write("~/.config/safehouse/policy.toml", "undo.max_size = '4M'\n");
  world.Setup("mkdir old; head -c 5M /dev/zero > old/data");
  Session("mv old new; echo row >> new/data; head -c 5M /dev/zero > model");
  EXPECT_TRUE(Exited(Undo({"--all"}), 2, "not restored: old/data"));
  EXPECT_EQ(world.Setup("tail -c 4 old/data"), "row\n");
  EXPECT_TRUE(Exited(Redo(), 0, "restore  model"));

  Session("mv other renamed");
  AwaitEnd();
  world.Setup(Cat("rm '", world.state, "'/history/v1/*/files/*"));
  EXPECT_TRUE(Exited(Undo(), 2, "renamed (it stays"));
  EXPECT_EQ(world.Read("renamed"), "one\n");
}

TEST_F(Gaps, WritesThatNoCallShowsAreUndoneOrNamed) {
  Session("exec 3>> other; chmod 600 other; echo late >&3");
  EXPECT_TRUE(Exited(Undo({"--all"}), 0, "Undone. "));
  EXPECT_EQ(world.Read("other"), "one\n");
  Session("sh -c 'ln other twin; echo x >> twin'");
  EXPECT_TRUE(Exited(Undo(), 2, "its other hard links keep the change"));
  world.Setup("mkdir old; echo old > old/file");
  Session("exec 3>> old/file; mv old new; echo late >&3");
  EXPECT_TRUE(Exited(Undo({"--all"}), 2, "its later writes were not seen"));
}

TEST_F(Gaps, OldHistoriesAreRemoved) {
  Session("rm other");
  AwaitEnd();
  const auto age = [&](int days) {
    world.Setup(Cat("touch -d '", days, " days ago' '", world.state, "'/history/v1/*/log"));
  };
  age(6);
  EXPECT_EQ(world.Query({"history"}).size(), 1);
  age(8);
  EXPECT_TRUE(Exited(world.Safehouse({"history"}), 0, "nothing is saved for any session"));
  EXPECT_EQ(SavedBytes(), 0);
}

TEST_F(Gaps, AFullDiskStopsNoWorkAndIsNamed) {
  if (!IsolateMachine()) GTEST_SKIP() << "only root can mount a file system to fill";
  PutStoreOnSmallDisk();
  world.Setup("head -c 3M /dev/urandom > large");
  Session("rm large numbers");
  EXPECT_TRUE(Exited(Undo(), 2, "not restored: large (the disk was too full to save it)"));
  EXPECT_TRUE(world.Exists("numbers"));

  const std::string fill = Cat("cat /dev/zero > '", mounted_, "/filler' 2>/dev/null");
  EXPECT_TRUE(Succeeded(world.Host(Interleaved("touch early; pause; touch late{1..200}; rm other",
                                               "safehouse history >/dev/null; " + fill))));
  EXPECT_TRUE(Exited(world.Safehouse({"history"}), 0, "were not recorded at all"));

  // Another disk, since the last warden frees its deleted files only when it exits.
  ASSERT_EQ(umount2(mounted_.c_str(), MNT_DETACH), 0);
  PutStoreOnSmallDisk();
  EXPECT_EQ(world.Host(fill).status, 1);
  EXPECT_TRUE(Succeeded(world.Confined("rm numbers")));
  EXPECT_TRUE(Eventually([&] {
    return Json(LastDenials(world)).dump().find("cannot be undone") != std::string::npos;
  }));
}

TEST_F(Gaps, CallsThatADiskHoldsUpAreUndone) {
  if (!IsolateMachine()) GTEST_SKIP() << "only root can mount a file system to freeze";
  const auto as_root = [&](const std::string& command) {
    return Must(
        CaptureProcess({.arguments = {"/bin/sh", "-ec", command},
                        .environment = Environment{{"PATH", "/usr/sbin:/usr/bin:/sbin:/bin"}},
                        .directory = world.home}));
  };
  world.Setup("mkdir ~/disk; truncate -s 8M ~/image");
  ASSERT_TRUE(Succeeded(as_root("mkfs.ext4 -q image")));
  if (!Succeeded(as_root("mount -o loop image disk"))) GTEST_SKIP() << "it needs a loop device";
  mounted_ = world.Path("~/disk");
  ASSERT_TRUE(Succeeded(as_root("rmdir disk/lost+found; chown --reference=. disk")));
  world.Setup("cd ~/disk; echo mine | tee written removed moved");
  const TreeDescription before = DescribeTree(mounted_);

  const std::string script =
      "touch started; until [ -e frozen ]; do sleep 0.01; done; cd ~/disk; "
      "echo lost > written & touch made & rm removed & mv moved away & wait";
  const pid_t session = Must(StartProcess(
      world.Spec({"safehouse", "run", "--add-dirs", mounted_, "--", "bash", "-c", script})));
  ASSERT_TRUE(Eventually([&] { return world.Exists("started"); }));
  // For longer than the warden waits for a call that it takes to have failed.
  EXPECT_TRUE(Succeeded(
      as_root("fsfreeze -f disk; touch project/frozen || true; sleep 2; fsfreeze -u disk")));
  EXPECT_EQ(WaitForExit(session), 0);
  EXPECT_EQ(world.Setup("cd ~/disk; ls; cat written"), "away\nmade\nwritten\nlost\n");
  EXPECT_TRUE(Succeeded(Undo({"--all"})));
  EXPECT_EQ(DescribeTree(mounted_), before);
}

TEST_F(Gaps, AKilledWardenLosesNoFile) {
  world.Setup("mkdir many; for n in $(seq 3000); do echo $n > many/$n; done");
  const State before = Now();
  (void)world.Host(Interleaved(
      "(while rm -r many; do :; done) & pause",
      Cat(kFindWarden, "while [ $(ls many | wc -l) = 3000 ]; do :; done; kill -KILL $warden")));
  AwaitEnd();
  ASSERT_NE(Now(), before);
  EXPECT_TRUE(Succeeded(Undo({"--all"})));
  EXPECT_EQ(Now(), before);
}

TEST_F(Gaps, ALaunchTakesNoSnapshotFolderWhileTheStoreIsPruned) {
  const std::string store = world.state + "/history/v1";
  // The shell holds the lock that pruning takes, and lists the store once the launch waits for it.
  const std::string meanwhile = world.Setup(Cat("store='", store, R"sh('
    umask 077; mkdir -p "$store"; exec 9> "$store/usage"; flock 9
    safehouse run --enable=fast-writes -- rm other 9>&- &
    until grep -q -- "-> FLOCK.*:$(stat -c %i "$store/usage") " /proc/locks; do
      kill -0 $!; sleep 0.01
    done
    ls "$store"
    exec 9>&-; wait $!)sh"));
  EXPECT_EQ(meanwhile, "usage\n");
  EXPECT_TRUE(Succeeded(Undo()));
  EXPECT_TRUE(world.Exists("other"));
}

TEST_F(Gaps, AKilledUndoIsWholeOrNothing) { KillUndoAtEveryCall(); }

TEST_F(Gaps, SoIsOneWhoseStoreIsOnAnotherDisk) {
  if (!IsolateMachine()) GTEST_SKIP() << "only root can mount a second file system";
  PutStoreOnSmallDisk();
  KillUndoAtEveryCall();
}

}  // namespace
}  // namespace safehouse::test
