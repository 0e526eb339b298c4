// Undo where writes cannot be seen: on macOS, and on Linux with `fast-writes`.
#include "tests/e2e/session/denial_log.h"
#include "tests/e2e/undo/fixture.h"
#include "tests/support/random_work.h"

namespace safehouse::test {
namespace {

class Snapshots : public WorldTest, public Undoing {
 protected:
  Snapshots() : Undoing(world, {"--enable=fast-writes"}) {}
};

TEST_F(Snapshots, UndoingARandomSessionGivesTheTreeBeforeIt) {
  CheckCases(8, [&] {
    world.Setup(RandomOperations(10));
    const State before = Now();
    const std::string work =
        RandomOperations(25) + "\necho $$ > mark; git add -A; git commit -qm more; true";
    Session(work);
    const State after = Now();
    ASSERT_TRUE(Exited(Undo({"--all"}), 0, "comparing snapshots")) << work;
    ASSERT_EQ(Now(), before) << work;
    ASSERT_TRUE(Succeeded(Redo()));
    ASSERT_EQ(Now(), after) << work;
  });
}

TEST_F(Snapshots, AnUndoIsNoStepOfTheRunningSession) {
  const State before = Now();
  EXPECT_TRUE(Succeeded(world.Host(Interleaved("rm other; pause; rm numbers; pause",
                                               "safehouse history >/dev/null; echo >&8; read -r _ "
                                               "<&7; safehouse undo --yes; safehouse undo --yes",
                                               "--enable=fast-writes"))));
  EXPECT_EQ(Now(), before);
  EXPECT_TRUE(Exited(Undo(), 1, "nothing is left to undo"));
}

TEST_F(Snapshots, WhatOneLookFindsIsAStepAndLaterEditsSurvive) {
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      "echo work >> numbers; mkdir a; mv other a; pause; mv a b; pause; rm -r numbers b",
      "safehouse history >/dev/null; echo >&8; read -r _ <&7; safehouse history >/dev/null",
      "--enable=fast-writes"))));
  EXPECT_TRUE(Exited(Undo(), 0, "2 files deleted"));
  EXPECT_THAT(world.Read("numbers"), ::testing::EndsWith("20\nwork\n"));
  EXPECT_TRUE(Exited(Undo(), 0, "restore  a/other"));
  world.Setup("{ echo mine; cat numbers; } > ~/edited; cat ~/edited > numbers");
  EXPECT_TRUE(Exited(Undo(), 0, "merge    numbers"));
  EXPECT_THAT(world.Read("numbers"),
              ::testing::AllOf(::testing::StartsWith("mine\n1\n"), ::testing::EndsWith("\n20\n")));
}

TEST_F(Snapshots, HoldNoClosedSecretAndAreReused) {
  world.Setup("echo KEY=real-secret > .env; mkdir -p node_modules/.bin");
  const std::string clones = Cat("ls -i '", world.state, "'/history/v1/snapshot-*/files");
  Session("true");
  AwaitEnd();
  const std::string first = world.Setup(clones);
  Session("rm -r node_modules");
  EXPECT_EQ(world.Setup(clones), first);
  EXPECT_EQ(world.Host(Cat("grep -r real-secret '", world.state, "/history'")).status, 1);
  EXPECT_THAT(world.Setup("safehouse history"), HasSubstr("not saved: node_modules"));
}

TEST_F(Snapshots, AFolderWhoseClonesCannotBeOpenedIsPassedOver) {
  Session("true");
  AwaitEnd();
  world.Setup(Cat("chmod 0 '", world.state, "'/history/v1/snapshot-*/files"));
  const State before = Now();
  Session("rm numbers");
  EXPECT_TRUE(Succeeded(Undo()));
  EXPECT_EQ(Now(), before);
}

using UndoCommand = WorldTest;

TEST_F(UndoCommand, ShowsWhatItWouldDoAndNeedsAYes) {
  const Undoing undoing(world);
  undoing.Session("rm other");
  EXPECT_TRUE(
      Exited(world.Safehouse({"undo", "--dry-run"}), 0, "restore  other\nNothing was changed."));
  EXPECT_TRUE(Exited(world.Safehouse({"undo"}), 125, "--yes"));
  EXPECT_TRUE(Exited(world.Host("mkdir ~/elsewhere; cd ~/elsewhere; safehouse undo --yes"), 1,
                     "name it with --session"));
  EXPECT_TRUE(Exited(undoing.Undo({"--step", "9"}), 125, "has no step `9`"));
  EXPECT_TRUE(Exited(undoing.Undo({"--all", "--since", "1h"}), 125, "exclude one another"));
  EXPECT_TRUE(Exited(undoing.Undo({"--since", "soon"}), 125, "14:02"));
  EXPECT_TRUE(Exited(undoing.Redo(), 1, "nothing to redo"));
  EXPECT_FALSE(world.Exists("other"));
}

TEST_F(UndoCommand, IsSwitchedOffByTheUserAndNotByAProject) {
  const Undoing undoing(world);
  undoing.Session("rm other", {"--no-undo"});
  EXPECT_TRUE(Exited(undoing.Undo({"--session", "last"}), 1, "ran with undo off"));
  world.Write(".safehouse.toml", "undo.enabled = false\n");
  undoing.Session("rm numbers");
  EXPECT_TRUE(Succeeded(undoing.Undo()));
  world.Setup("safehouse policy approve --yes");
  undoing.Session("rm numbers");
  EXPECT_EQ(world.Query({"sessions"}).back()["undo"], false);
}

}  // namespace
}  // namespace safehouse::test
