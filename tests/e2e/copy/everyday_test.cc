#include "tests/e2e/copy/fixture.h"

namespace safehouse::test {
namespace {

class Routine : public CopyTest {
 protected:
  Routine() { world.Setup(kSmallRepository + "git init -q --bare ~/remote.git"); }

  Strings Copies() const {
    return Mapped(world.Query({"changes", "list"}),
                  [](const Json& copy) { return copy["id"].get<std::string>(); });
  }
};

const std::string kRunTests = R"(
  mkdir -p __pycache__ build; echo $RANDOM$RANDOM $$ | tee __pycache__/a.pyc build/a.o > run.log)";

TEST_F(Routine, RunningTestsStopsNeitherApplyNorUndo) {
  world.Setup("echo '*.log' >> .gitignore; mkdir build; echo old > build/a.o");
  Session("echo two > other" + kRunTests);
  world.Setup("mkdir __pycache__; echo mine > __pycache__/a.pyc");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Read("__pycache__/a.pyc"), "mine\n");
  world.Setup(kRunTests);
  const std::string built = world.Read("build/a.o");
  EXPECT_TRUE(Exited(Changes({"undo"}), 0, "left as it is now: 2 paths"));
  EXPECT_EQ(world.Read("other"), "one\n");
  EXPECT_EQ(world.Read("build/a.o"), built);
  // Or make would take what it built from the undone source for current.
  EXPECT_TRUE(Succeeded(world.Host("test ! other -ot build/a.o")));
}

TEST_F(Routine, UndoStillGuardsTheOnlyOldVersionOfAnIgnoredFile) {
  world.Setup("echo '*.db' >> .gitignore; echo precious > local.db");
  Session("echo wrecked > local.db");
  ASSERT_TRUE(Succeeded(Apply()));
  world.Setup("echo more >> local.db");
  EXPECT_TRUE(Exited(Changes({"undo"}), 1, "conflict: local.db"));
}

TEST_F(Routine, AnUpstreamAndItsNewRemoteComeBackAndAreUndone) {
  const std::string state = "git config --local -l; git for-each-ref";
  const std::string before = world.Setup(state);
  Session(R"(git remote add origin ~/remote.git; git checkout -qb topic
      git commit -q --allow-empty -m pushed; git push -qu origin topic
      git commit -q --allow-empty -m later; git pack-refs --all)");
  EXPECT_THAT(Changes({"diff"}).out,
              HasSubstr("remote.origin.url to " + world.Path("~/remote.git")));
  const ProcessOutput applied = Apply();
  ASSERT_TRUE(Succeeded(applied));
  EXPECT_THAT(applied.err, Not(HasSubstr("applied")));
  EXPECT_EQ(world.Setup("git status -sb"), "## topic...origin/topic [ahead 1]\n");
  EXPECT_EQ(world.Query({"changes", "list"}).at(0)["state"], "applied");
  ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(world.Setup(state), before);
}

TEST_F(Routine, APushAloneIsSomethingToApply) {
  world.Setup("git remote add origin ~/remote.git");
  Session("git push -qu origin main");
  EXPECT_EQ(world.Query({"changes", "list"}).at(0)["state"], "unapplied");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Setup("git status -sb"), "## main...origin/main\n");
}

TEST_F(Routine, NoOtherSettingAndNoMadeUpRemoteRefComesBack) {
  world.Setup("git remote add origin ~/remote.git; git push -qu origin main");
  const std::string state = "git config --local -l; git for-each-ref";
  const std::string before = world.Setup(state);
  Session(R"(git remote set-url origin ~/elsewhere; git remote add helper 'ext::./x'
      git config remote.origin.fetch '+refs/heads/*:refs/heads/*'; git config core.pager ./x
      git config branch.main.remote helper
      for r in origin helper; do git update-ref refs/remotes/$r/main $(git commit-tree -m x HEAD:); done)");
  const ProcessOutput applied = Apply();
  EXPECT_THAT(applied.err, HasSubstr("you have a remote of that name"));
  EXPECT_THAT(applied.err, HasSubstr("never applied: .git/config"));
  EXPECT_EQ(world.Setup(state), before);
}

TEST_F(Routine, LfsObjectsComeBackIfTheyMatchTheirNames) {
  Session(R"(place() {
        id=$(echo $1 | openssl sha256 -r | cut -c-64); folder=.git/lfs/objects/${id::2}/${id:2:2}
        mkdir -p $folder; echo $2 > $folder/$id
      }
      place large large; place promised forged; git commit -q --allow-empty -m pointers)");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Setup("cat .git/lfs/objects/*/*/*"), "large\n");
}

TEST_F(Routine, CopiesThatHoldNoWorkDoNotPileUp) {
  Strings wanted;
  for (const char* work : {"echo two > other", "git notes add -m note", "git branch topic"}) {
    Session(work);
    wanted.insert(wanted.begin(), id);
  }
  const UniqueFd running = Must(Launch());
  wanted.insert(wanted.begin(), id);
  Strings removed;
  for (const char* idle : {"true", "git status", "mkdir __pycache__; touch __pycache__/a.pyc"}) {
    Session(idle);
    removed.push_back(copied.project().copy());
  }
  Session("true");
  wanted.insert(wanted.begin(), id);
  EXPECT_EQ(Copies(), wanted);
  for (const std::string& path : removed) {
    EXPECT_TRUE(Eventually([&] { return !world.Exists(path); })) << path;
  }
}

}  // namespace
}  // namespace safehouse::test
