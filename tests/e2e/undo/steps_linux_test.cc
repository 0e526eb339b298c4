// Undo where every write is seen.
#include "lib/base/quoting.h"
#include "tests/e2e/session/denial_log.h"
#include "tests/e2e/undo/fixture.h"
#include "tests/support/random_work.h"

namespace safehouse::test {
namespace {

class UndoEverywhere : public EverySettingTest {
 protected:
  Undoing undoing{world};

  // Copies the project after each step, and undoes the steps one by one.
  void CheckRandomSteps(const Strings& options) {
    CheckCases(2, [&] {
      world.Setup("mkdir -p ~/copies; chmod -R u+rwx . ~/copies; rm -r ~/copies; mkdir ~/copies");
      std::string script;
      constexpr int kSteps = 8;
      for (int step = 0; step <= kSteps; ++step) {
        const std::string git = *rc::gen::element<std::string>(
            "", "", "", "git add -A", "git add -A; git commit -qm more", "git stash -qu",
            "git stash pop -q", "git reset -q --hard; git clean -qfdx", "git checkout -qb b$RANDOM",
            "git gc -q --prune=now");
        // The mark makes each step one that `history` lists.
        script += Cat("bash -c ",
                      ShellQuote(Cat(RandomOperations(8), "\n", git, " >/dev/null\necho ", step,
                                     "$$ > mark")),
                      "\n", "pause\n");
      }
      const std::string copy = "for n in $(seq 0 " + Cat(kSteps) +
                               "); do cp -a . ~/copies/$n; [ $n = " + Cat(kSteps) +
                               " ] || { echo >&8; read -r _ <&7; }; done";
      ASSERT_TRUE(Succeeded(world.Host(Interleaved(script, copy, Join(options, " ")))));
      const auto state_after = [&](int step) {
        const std::string folder = world.Path(Cat("~/copies/", step));
        return Undoing::State(DescribeTree(folder),
                              world.Setup(Cat("cd ", folder, "; ", kGitState)));
      };
      for (int step = kSteps; step > 0; --step) {
        const ProcessOutput undone = undoing.Undo();
        ASSERT_TRUE(Exited(undone, 0, "Undone. ")) << script;
        ASSERT_EQ(undoing.Now(), state_after(step - 1)) << "step " << step << undone << script;
      }
      for (int step = 1; step <= kSteps; ++step) {
        ASSERT_TRUE(Succeeded(undoing.Redo()));
        ASSERT_EQ(undoing.Now(), state_after(step)) << "redo " << step << script;
      }
      const std::vector<Json> steps = world.Query({"history"});
      Strings later;
      for (size_t i = 1; i < steps.size(); ++i) later.push_back(steps[i]["step"].dump());
      ASSERT_TRUE(Succeeded(undoing.Undo({"--step", Join(later, ",")})));
      ASSERT_EQ(undoing.Now(), state_after(0)) << script;
    });
  }
};
IN_EVERY_SETTING(UndoEverywhere);

TEST_P(UndoEverywhere, UndoingToEachRandomStepGivesTheTreeOfThatMoment) {
  CheckRandomSteps(GetParam() == Setting::kRoot ? Strings{"--exact"} : Strings());
}

TEST_P(UndoEverywhere, ADestructiveStepIsTakenBackAndTheWorkBeforeItStays) {
  world.Setup(
      "mkdir build; echo ignored > build/notes; echo mine > untracked; ln -s numbers link; chmod "
      "750 other");
  const ProcessOutput output =
      world.Host(Interleaved("echo work >> other; git commit -qam second; echo more >> other; git "
                             "stash -q; echo last >> numbers\n"
                             "pause; sh -c 'git reset -q --hard HEAD~; git stash clear; git clean "
                             "-qfdx; git gc -q --prune=now'; git status >/dev/null",
                             "cp -a . ~/before"));
  ASSERT_TRUE(Succeeded(output));
  const Json step = world.Query({"history"}).back();
  EXPECT_THAT(step["command"].get<std::string>(),
              ::testing::StartsWith("git reset -q --hard HEAD~; git stash clear"));
  EXPECT_EQ(Json({step["created"], step["changed"], step["deleted"]}), Json({0, 2, 3}));
  world.Setup("touch numbers; git status");  // as an editor does, which rewrites the index
  EXPECT_TRUE(Exited(undoing.Undo(), 0, "restore  untracked\n"));
  EXPECT_EQ(undoing.Now(), Undoing::State(DescribeTree(world.Path("~/before")),
                                          world.Setup("cd ~/before; " + kGitState)));
}

TEST_P(UndoEverywhere, NoSessionReachesTheStore) {
  undoing.Session("rm other");
  const std::string list = Cat("ls '", world.state, "/history/v1'");
  ASSERT_THAT(world.Setup(list), Not(IsEmpty()));
  EXPECT_TRUE(Refused(world.Confined(list, {"--add-dirs", world.home}), {EACCES, ENOENT}));
  EXPECT_FALSE(Succeeded(world.Confined("safehouse undo --yes")));
  EXPECT_FALSE(world.Exists("other"));
}

class Steps : public WorldTest, public Undoing {
 protected:
  Steps() : Undoing(world) {}
};

TEST_F(Steps, WorkOnLesserKernelsToo) {
  for (const char* without : {"namespaces", "listener", "landlock-4"}) {
    world.environment["SAFEHOUSE_WITHOUT"] = without;
    const State before = Now();
    Session("rm numbers; echo more >> other; mkdir made; git commit -qam second");
    EXPECT_TRUE(Succeeded(Undo({"--all"}))) << without;
    EXPECT_EQ(Now(), before) << without;
  }
}

TEST_F(Steps, AreCommandsAndRunsOfTheAgentsOwnEdits) {
  world.Write(
      "~/bin/claude",
      "#!/bin/bash\necho 1 > a; echo 2 > b\nsh -c 'rm a; touch c d'\necho 3 > b\nls >/dev/null\n",
      0755);
  Session("~/bin/claude", {"--add-dirs-ro", world.Path("~/bin")});
  const std::string history = world.Setup("safehouse history | cut -c16-");
  EXPECT_THAT(history,
              ::testing::EndsWith(
                  "edits by claude: 2 files created\n`rm a; touch c d`: 1 file deleted, 2 created\n"
                  "edits by claude: 1 file changed\n"));
  // Git's helpers are no steps of their own.
  ASSERT_TRUE(Succeeded(world.Safehouse({"run", "--", "git", "stash", "-u"})));
  EXPECT_EQ(world.Query({"history"}).size(), 1);
}

TEST_F(Steps, ThePersonsEditsSurviveWhileTheAgentWaitsAndAfterwards) {
  const std::string during =
      "safehouse history >/dev/null; sed -i 's/^20$/mine/' numbers; echo mine > own; echo mine > "
      "moved/new\n"
      "git add own; safehouse undo --all --yes >/dev/null";
  world.Setup("mkdir folder; echo x > folder/file");
  const ProcessOutput output =
      world.Host(Interleaved("sed -i 's/^1$/agent/' numbers; mv folder moved; git rm -q other; "
                             "pause; head -1 numbers; ls folder; sed -i 's/^2$/again/' numbers",
                             during));
  EXPECT_TRUE(Exited(output, 0, "1\nfile\nnew\n"));
  EXPECT_EQ(world.Setup("git status --short"), " M numbers\nA  own\n?? folder/\n");
  world.Setup("sed -i 's/^10$/later/' numbers");
  EXPECT_TRUE(Exited(Undo(), 0, "merge    numbers"));
  EXPECT_EQ(world.Setup("grep -n '[a-z]' numbers"), "10:later\n20:mine\n");
}

TEST_F(Steps, AConflictIsNamedAndChangesNothing) {
  Session("sh -c 'echo agent > other; echo agent > made; rm numbers'");
  AwaitEnd();
  world.Setup("echo mine > other; echo mine >> made");
  const State before = Now();
  const ProcessOutput refused = Undo();
  EXPECT_TRUE(
      Exited(refused, 1, "conflict: other (it has changed since, and the changes do not merge)"));
  EXPECT_THAT(refused.err,
              HasSubstr("conflict: made (it has changed since, and would be deleted)"));
  EXPECT_EQ(Now(), before);
  EXPECT_TRUE(Exited(Undo({"--skip-conflicts"}), 0, "except for what is named above"));
  EXPECT_EQ(world.Setup("cat other made; wc -l < numbers"), "mine\nagent\nmine\n20\n");
}

TEST_F(Steps, AnUndoThatCanGoNoFurtherSaysHowToGoOn) {
  Session("rm numbers");
  const std::string first = world.Query({"history"}).at(0)["session"];
  const std::string step = Step("rm numbers");
  Session("touch made");
  ASSERT_TRUE(Succeeded(Undo({"--all"})));
  EXPECT_TRUE(Exited(Undo({"--all"}), 1, "add --session ID"));

  Session("sh -c 'echo agent > other; touch made'");
  AwaitEnd();
  world.Setup("echo mine > other");
  EXPECT_TRUE(Exited(Undo(), 1, "pass --skip-conflicts"));
  ASSERT_TRUE(Succeeded(Undo({"--skip-conflicts"})));
  EXPECT_TRUE(Exited(Undo(), 1, "--session ID --step N"));
  EXPECT_TRUE(Exited(Undo({"--skip-conflicts"}), 1, "--session ID --step N"));
  EXPECT_THAT(world.Setup("safehouse sessions --dir ."), HasSubstr(first));
  EXPECT_TRUE(Succeeded(Undo({"--session", first, "--step", step})));
  EXPECT_EQ(world.Setup("cat other; wc -l < numbers"), "mine\n20\n");
}

TEST_F(Steps, OneStepOnePathOrAllSinceATime) {
  const State first = Now();
  Session(
      "sed -i 's/^1$/one/' numbers; sh -c 'rm other; mkdir -p a/b; touch a/b/c a/d'; sed -i "
      "'s/^20$/twenty/' numbers");
  EXPECT_TRUE(Succeeded(Undo({"--step", Step("one")})));
  EXPECT_EQ(world.Setup("grep '[a-z]' numbers"), "twenty\n");
  EXPECT_TRUE(Succeeded(Undo({"other"})));
  EXPECT_TRUE(world.Exists("other") && world.Exists("a/b/c"));
  const std::string time = world.Setup("printf %s $(date -u +%FT%T.%NZ)");
  Session("mv a z; rm z/b/c z/d");
  Session("rm -r z other");
  EXPECT_TRUE(Succeeded(Undo({"--since", time, "a/b"})));
  EXPECT_EQ(world.Setup("find . -name .git -prune -o -type f -print | sort"),
            "./.gitignore\n./a/b/c\n./numbers\n");
  EXPECT_TRUE(Succeeded(Undo({"--since", "1h"})));
  EXPECT_EQ(Now(), first);
  EXPECT_TRUE(Exited(Undo(), 1, "nothing is left to undo"));
}

TEST_F(Steps, TwoAgentsInOneProjectAreUndoneApart) {
  const ProcessOutput output =
      world.Host(Interleaved("sed -i 's/^1$/first/' numbers; pause; rm other",
                             "safehouse run --id-file ~/second -- sed -i 's/^20$/second/' numbers; "
                             "echo $SESSION > ~/first"));
  ASSERT_TRUE(Succeeded(output));
  world.Setup("safehouse undo --yes --all --session $(cat ~/first)");
  EXPECT_EQ(world.Setup("grep '[a-z]' numbers other"), "numbers:second\nother:one\n");
  EXPECT_TRUE(Exited(Undo(), 0, Trim(world.Read("~/second"))));
  EXPECT_EQ(world.Setup("git status --short"), "");
}

TEST_F(Steps, CoverAddedFoldersAndFilesAndAWorktreesGit) {
  world.Setup("mkdir ~/lib; echo lib > ~/lib/file; echo note > ~/note; git worktree add -q ~/tree");
  const State before = Now();
  world.Setup(
      "cd ~/tree; safehouse run --add-dirs ~/lib:~/note -- bash -ec "
      "'mv ~/lib/file here; echo x > ~/note; chmod 700 ~/lib; git add here; git commit -qm moved; "
      ":'");
  ASSERT_NE(Now(), before);
  world.Setup("cd ~/tree; safehouse undo --all --yes");
  EXPECT_EQ(world.Setup("cd ~/tree; cat ~/lib/file ~/note; stat -c %a ~/lib; git status --short"),
            "lib\nnote\n755\n");
  EXPECT_EQ(Now(), before);
}

TEST_F(Steps, ABranchComesBackUnderAnyNameAndAfterPacking) {
  world.Setup("git branch fix/logs/rotate; git commit -q --allow-empty -m second");
  const State before = Now();
  Session("git branch -qD fix/logs/rotate; git reset -q --hard HEAD~");
  AwaitEnd();
  world.Setup("git pack-refs --all");
  EXPECT_TRUE(Exited(Undo({"--all"}), 0, "Undone. "));
  EXPECT_EQ(Now(), before);
  world.Setup("git pack-refs --all");
  Session("git reset -q --hard HEAD~");
  AwaitEnd();
  world.Setup("git pack-refs --all");
  EXPECT_TRUE(Exited(Undo(), 1, "git has packed it since"));
}

TEST_F(Steps, NoRefComesBackWithoutItsCommit) {
  world.Setup("git branch lost $(git commit-tree -m lost HEAD^{tree})");
  Session("git branch -qD lost");
  AwaitEnd();
  world.Setup("git reflog expire --expire=now --all; git prune");
  EXPECT_TRUE(Exited(Undo(), 1, "refs/heads/lost (git has pruned "));
}

TEST_F(Steps, AFileThatAProgramIsWritingStaysUntilItStops) {
  Session("echo more >> other");
  EXPECT_TRUE(Exited(world.Host("exec 3>> other; safehouse undo --yes --skip-conflicts"), 1,
                     "other (a program is writing it"));
  EXPECT_TRUE(Exited(Undo(), 0, "revert   other"));
}

TEST_F(Steps, OlderWorkIsNotTakenForAnAccidentThatWasNotSaved) {
  Session("echo good >> other");
  const std::string id = world.Query({"history"}).at(0)["session"];
  Session("rm numbers", {"--no-undo"});
  Session("ls");
  EXPECT_TRUE(Exited(Undo(), 1, "ran with undo off; for an earlier one, pass --session " + id));
  EXPECT_TRUE(Exited(world.Host(Cat("p=$PWD; cd; mv $p moved; safehouse undo --yes --session ", id,
                                    "; mv moved $p")),
                     0, " is gone"));
  EXPECT_TRUE(Exited(Undo({"--session", id}), 0, "revert   other"));
}

TEST_F(Steps, DeletingOrRenamingCopiesNothing) {
  world.Setup("head -c 3M /dev/urandom > large; mkdir folder; cp large folder");
  const std::string inodes = world.Setup("stat -c %i folder/large");
  const std::string deleted = world.Setup("stat -c %i large | tr -d '\\n'");
  Session("mv folder moved; mv moved/large moved/other; rm large");
  EXPECT_EQ(SavedBytes(), 3 << 20);
  EXPECT_THAT(world.Setup(Cat("find '", world.state, "' -inum ", deleted)),
              HasSubstr("/history/v1/"));
  EXPECT_TRUE(Succeeded(Undo({"--all"})));
  EXPECT_EQ(world.Setup("cmp large folder/large; stat -c %i folder/large"), inodes);
}

TEST_F(Steps, CallsThatFailAreNoChangesAndSpoilNoSavedVersion) {
  world.Setup("mkdir shut full; echo old > shut/file; touch full/x; chmod 555 shut");
  const State before = Now();
  Session(
      "sh -c '! rm -f shut/file; ! rmdir full; ! mv -T shut full; : >> numbers; echo new > "
      "shut/file' 2>/dev/null");
  // Until then, a rename that has not happened may still come.
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
  EXPECT_THAT(world.Setup("safehouse history"), ::testing::EndsWith(": 1 file changed\n"));
  EXPECT_TRUE(Succeeded(Undo()));
  EXPECT_EQ(Now(), before);
}

TEST_F(Steps, AFileThatStaysOpenIsTheSessionsUntilItIsClosed) {
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      "exec 3>> other; echo early >&3; pause; echo late >&3", "safehouse history >/dev/null"))));
  EXPECT_TRUE(Succeeded(Undo()));
  EXPECT_EQ(world.Read("other"), "one\n");
}

TEST_F(Steps, MakeRebuildsFromARestoredSource) {
  world.Setup("printf 'build/out: other\\n\\tmkdir -p build; cp other $@\\n' > Makefile");
  Session("echo two > other");
  AwaitEnd();
  world.Setup("make; safehouse undo --yes; make");
  EXPECT_EQ(world.Read("build/out"), "one\n");
}

TEST_F(Steps, UndoMovesNoSecretAndPlantsNoHook) {
  world.Setup("echo KEY= > template; git init -q nested; rm -r nested/.git/hooks");
  Session(
      "mv template .env; mv nested/.git plain; sh -c 'mkdir plain/hooks; echo evil > "
      "plain/hooks/pre-commit'");
  AwaitEnd();
  world.Setup("echo KEY=real-secret > .env");
  EXPECT_TRUE(Exited(Undo({"--step", Step("template")}), 1, "conflict: .env"));
  EXPECT_TRUE(Exited(Undo({"--step", Step("mv nested")}), 1, "git would run what goes back"));
  EXPECT_FALSE(world.Exists("template") || world.Exists("nested/.git"));
}

TEST_F(Steps, DiffIsAPatchAndNamesStayText) {
  Session(
      "sh -c 'sed -i s/^5$/five/ numbers; rm other; echo new > \"$(printf \"a\\033[2Jb\")\"'; rm "
      "a*");
  EXPECT_THAT(world.Setup("safehouse history --files; safehouse undo --dry-run"),
              Not(HasSubstr("\033")));
  world.Setup(Cat("safehouse history --diff --step ", Step("five"),
                  " > ~/patch; git checkout -q .; git apply ~/patch"));
  EXPECT_EQ(world.Setup("git status --short; cat a*"),
            " M numbers\n D other\n?? \"a\\033[2Jb\"\nnew\n");
}

}  // namespace
}  // namespace safehouse::test
