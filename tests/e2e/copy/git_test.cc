#include "lib/base/quoting.h"
#include "lib/policy/rules.h"
#include "tests/e2e/copy/fixture.h"

namespace safehouse::test {
namespace {

class Commits : public CopyTest {
 protected:
  Commits() { world.Setup(kSmallRepository); }

  std::string GitState() const {
    return world.Setup("git fsck --no-dangling; git status -sb; git for-each-ref; git ls-files -s");
  }
  std::string Subjects(const std::string& ref) const {
    return world.Setup("git log --format=%s " + ref);
  }
};

TEST_F(Commits, ComeBackWithBranchesTagsAndAFittingIndex) {
  world.Setup("git branch old; echo staged > staged; git add staged");
  const std::string before = GitState();
  Session(R"(git checkout -qb feature; git rm -q other; mkdir other; echo x > other/file
      git reset -q staged; git add other; git commit -qm second;
       git tag -am release v1; git branch -qD old
      git gc -q; echo 21 >> numbers; git commit -qm third numbers; echo loose > loose)");
  EXPECT_THAT(Changes({"diff"}).out, ::testing::ContainsRegex("#   [0-9a-f]+ third\n"));
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(Subjects("HEAD"), "third\nsecond\nfirst\n");
  EXPECT_EQ(world.Setup("git fsck; git status -sb; git tag; git log --format=%s old"),
            "## feature\nA  staged\n?? loose\nv1\nfirst\n");
  EXPECT_EQ(Changes({"diff"}).out, "");
  ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(GitState(), before);
}

TEST_F(Commits, OfASecondAgentGoBesideTheBranch) {
  Session("echo a > a; " + kCommitAll + "by-a");
  const std::string first = id;
  Session("echo b > b; " + kCommitAll + "by-b");
  ASSERT_TRUE(Succeeded(Apply({first})));
  EXPECT_THAT(Apply().err, HasSubstr("applied as refs/heads/safehouse-" + id + "/main"));
  EXPECT_EQ(Subjects("main"), "by-a\nfirst\n");
  EXPECT_EQ(Subjects("safehouse-" + id + "/main"), "by-b\nfirst\n");
  EXPECT_EQ(world.Setup("git status -s"), "?? b\n");
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(world.Setup("git status -s; git branch"), "* main\n");
}

TEST_F(Commits, RewrittenHistoryIsPointedOutAndUndoKeepsLaterCommits) {
  Session("git commit -q --amend -m reworded");
  EXPECT_THAT(Apply().err, HasSubstr("drops commits"));
  world.Setup("git commit -q --allow-empty -m mine");
  EXPECT_THAT(Changes({"undo"}).err, HasSubstr("conflict: refs/heads/main"));
  EXPECT_EQ(Subjects("main"), "mine\nreworded\n");
}

TEST_F(Commits, ThatChangeAProtectedFileAreNotCheckedOut) {
  AddRule(v1::FileRule::DENY, kDenyWrite, "other");
  Session(
      "git update-index --cacheinfo 100644,$(echo x | git hash-object -w --stdin),other; "
      "git commit -qm sly");
  EXPECT_THAT(Apply().err, HasSubstr("the commits change other"));
  EXPECT_EQ(Subjects("main"), "first\n");
  EXPECT_EQ(world.Setup("git status -s"), "");
}

TEST_F(Commits, LeaveACheckoutAloneThatCannotFollow) {
  for (const char* meanwhile : {"git rev-parse HEAD > .git/MERGE_HEAD",
                                "rm .git/MERGE_HEAD; git update-index --split-index"}) {
    Session("echo more >> other; git commit -qam second");
    world.Setup(meanwhile);
    EXPECT_THAT(Apply().err, HasSubstr("applied as refs/heads/safehouse-")) << meanwhile;
    EXPECT_EQ(world.Setup("git status -s; git log --format=%s; git checkout -q other"),
              " M other\nfirst\n");
  }
}

TEST_F(Commits, InAFormatThatCannotBeReadAreSaidToStayBehind) {
  world.Setup("rm -rf .git; git init -q --object-format=sha256; " + kCommitAll + "first");
  Session("echo two > other; git commit -qam second");
  EXPECT_THAT(Apply().err, HasSubstr("never applied: .git/refs/heads/main"));
  EXPECT_EQ(world.Setup("git status -s"), " M other\n");
}

TEST_F(Commits, AChangeOfCheckoutIsAnnounced) {
  Session("git checkout -q --detach");
  EXPECT_THAT(Apply().err, HasSubstr("your checkout from refs/heads/main to a detached HEAD"));
  EXPECT_EQ(world.Setup("git branch --show-current"), "");
}

TEST_F(Commits, AStashCountsAsUnappliedWork) {
  Session("echo two > other; git stash -q; git pack-refs --all");
  EXPECT_THAT(Apply().err, HasSubstr("a stash stays in the copy"));
  EXPECT_EQ(world.Query({"changes", "list"}).at(0)["state"], "unapplied");
  EXPECT_EQ(world.Setup("git stash list"), "");
}

TEST_F(Commits, ThatAreUnsoundStayInTheCopy) {
  world.Setup("git init -q ~/private; cd ~/private; git commit -q --allow-empty -m private");
  const std::string before = GitState();
  const std::string borrow = "git -C ~/private rev-parse HEAD > .git/refs/heads/bad; ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {borrow + "echo ~/private/.git/objects > .git/objects/info/alternates",
       "cannot read an object"},
      {borrow + "rm -rf .git/objects; ln -s ~/private/.git/objects .git", "cannot open"},
      {borrow + "mkfifo .git/objects/pack/pack-a.idx", "more than plain files"},
      {"git rev-parse HEAD:other > .git/refs/heads/bad", "is no commit"},
      {R"(tree=$(printf '040000 tree %s\t.Git\n' $(git rev-parse HEAD:) | git mktree)
          git branch bad $(git commit-tree -m bad $tree))",
       "unsafe"},
      {R"(git checkout -qb bad; git commit -q --allow-empty -m a; git checkout -q main
          file() { git rev-parse $1 | sed 's,^..,.git/objects/&/,'; }; cp -f $(file main) $(file bad))",
       "mismatch"}};
  for (const auto& [script, reason] : cases) {
    Session(script);
    EXPECT_THAT(Apply().err, ::testing::ContainsRegex("refs/heads/bad .*not applied.*" + reason));
    EXPECT_EQ(GitState(), before) << script;
  }
  Session("git replace HEAD $(git commit-tree -m swapped HEAD:)");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(GitState(), before);
}

TEST_F(Commits, AreNotWrittenThroughALinkInTheProjectsGitDirectory) {
  Session("git commit -q --allow-empty -m second");
  world.Setup("touch ~/outside; ln -sf ~/outside .git/logs/HEAD");
  EXPECT_THAT(Apply().err, HasSubstr("logs/HEAD is a link"));
  EXPECT_EQ(world.Read("~/outside"), "");
  world.Setup("rm .git/logs/HEAD; touch .git/index.lock");
  EXPECT_THAT(Apply().err, HasSubstr("git is at work"));
  world.Setup("rm .git/index.lock");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(Subjects("main"), "second\nfirst\n");
}

TEST_F(Commits, ComeBackFromASubmoduleAndIntoAnEmptyRepository) {
  world.Setup(
      R"(git clone -q . ~/library; git -c protocol.file.allow=always submodule -q add ~/library
                 git commit -qm submodule; git init -q unborn; echo unborn >> .git/info/exclude)");
  Session("cd library; echo x > x; " + kCommitAll + "inner; cd ..; git commit -qam outer; " +
          "cd unborn; touch y; " + kCommitAll + "born; cd ..; git init -q fresh");
  EXPECT_THAT(Apply().err, HasSubstr("never applied: fresh/.git (a new git repository"));
  EXPECT_EQ(world.Setup(
                "git status -s; for r in . library unborn; do git -C $r log -1 --format=%s; done"),
            "outer\ninner\nborn\n");
}

}  // namespace
}  // namespace safehouse::test
