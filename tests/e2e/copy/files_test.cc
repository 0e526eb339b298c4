#include "lib/base/quoting.h"
#include "lib/policy/rules.h"
#include "tests/e2e/copy/fixture.h"
#include "tests/support/random_work.h"

namespace safehouse::test {
namespace {

using Files = CopyTest;

TEST_F(Files, CopyHoldsAllThatTheSessionMaySeeAndNoSecret) {
  world.Setup(kSmallRepository + R"(
      mkdir -p build closed/public empty; echo out > build/out; echo new > untracked
      seq 100000 > large; ln -s /nowhere link; chmod 751 other; touch -t 200102030000 other
      echo hunter2 | tee .env closed/key > /dev/null; echo hello > closed/public/readme
      printf -- '-----BEGIN PRIVATE KEY-----\nhunter2AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n' > key.pem
      echo '-----BEGIN CERTIFICATE-----' > certificate.pem)");
  AddRule(v1::FileRule::DENY, kDenyAll, ".env");
  AddRule(v1::FileRule::DENY, kDenyAll, "closed");
  AddRule(v1::FileRule::ALLOW, kGrantRead, "closed/public");
  AddRule(v1::FileRule::DENY, kDenyAll, ".");
  policy.mutable_files()->rbegin()->set_pattern("*.pem");
  policy.mutable_files()->rbegin()->set_only_if_secret(true);
  Must(Launch());

  TreeDescription expected = Project();
  for (const char* secret : {".env", "closed/key", "key.pem"}) EXPECT_EQ(expected.erase(secret), 1);
  EXPECT_EQ(DescribeTree(copied.project().copy()), expected);
  EXPECT_EQ(InCopy("date -r other +%Y; git log --format=%s"), "2001\nfirst\n");
  EXPECT_EQ(world
                .Host(Cat("grep -rl hunter2 ", ShellQuote(world.state), " ",
                          ShellQuote(copied.project().copy())))
                .out,
            "");
  EXPECT_EQ(world.Query({"changes", "list"}).at(0)["state"], "unchanged");
}

TEST_F(Files, ApplyingRemovalOfEverythingSparesSecretsAndGit) {
  world.Setup(kSmallRepository + "mkdir sub; echo secret > sub/.env; echo x > sub/file");
  AddRule(v1::FileRule::DENY, kDenyAll, "sub/.env");
  const TreeDescription before = Project();
  Session("find . -mindepth 1 -delete");
  EXPECT_EQ(Project(), before);
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Setup("find . -name .git -prune -o -type f -print; git log --format=%s"),
            "./sub/.env\nfirst\n");
  EXPECT_EQ(world.Query({"changes", "list"}).at(0)["state"], "applied");
  ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(Project(), before);
}

TEST_F(Files, MergesWhatTheUserChangedMeanwhile) {
  world.Setup("seq 20 > numbers; echo a > script; echo a > same");
  Session("sed -i.old 's/^2$/two/' numbers; rm numbers.old; chmod +x script; echo b > same");
  world.Setup("echo 21 >> numbers; echo b > script; echo b > same; echo mine > mine");
  const TreeDescription before = Project();
  const ProcessOutput applied = Apply();
  EXPECT_THAT(applied.err, HasSubstr("merges with your change: numbers"));
  EXPECT_EQ(world.Setup("sed -n '2p;$p' numbers; test -x script; cat script same mine"),
            "two\n21\nb\nb\nmine\n");
  EXPECT_EQ(Changes({"diff"}).out, "");
  ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(Project(), before);
}

TEST_F(Files, ConflictsAreNamedAndNothingIsApplied) {
  world.Setup("mkdir folder; for f in both gone-here gone-there clean; do echo a > $f; done");
  Session("rm gone-there; for f in both gone-here clean added folder/new; do echo b > $f; done");
  world.Setup("rm -r gone-here folder; for f in both gone-there added; do echo c > $f; done");
  const TreeDescription before = Project();
  const ProcessOutput refused = Apply();
  EXPECT_EQ(refused.status, 1);
  for (const char* path : {"both", "gone-here", "gone-there", "added", "folder/new"}) {
    EXPECT_THAT(refused.err, HasSubstr(Cat("conflict: ", path, " (")));
  }
  EXPECT_EQ(Project(), before);

  ASSERT_TRUE(Succeeded(Apply({"--skip-conflicts"})));
  EXPECT_EQ(world.Setup("cat clean both gone-there"), "b\nc\nc\n");
  EXPECT_EQ(world.Query({"changes", "apply", "--yes"}).at(0)["conflicts"].size(), 5);
}

TEST_F(Files, AppliesChosenPathsThenResumesAndUndoesInTurn) {
  world.Setup("echo 1 > a; echo 1 > b");
  const TreeDescription start = Project();
  Session("echo 2 > a; echo 2 > b; mkdir -p new/deep; touch new/deep/file new/other");
  ASSERT_TRUE(Succeeded(Apply({"last", "a", "new/deep/file"})));
  EXPECT_EQ(world.Setup("cat a b; find new -type f"), "2\n1\nnew/deep/file\n");
  const TreeDescription partial = Project();
  EXPECT_THAT(Apply({"last", "typo"}).err, HasSubstr("no change at typo"));
  EXPECT_THAT(Apply({"last", "../x"}).err, HasSubstr("no path in the project"));

  Must(Launch(id.substr(0, 5)));
  InCopy("echo 3 > a");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(Project(), DescribeTree(copied.project().copy()));
  ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(Project(), partial);
  ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(Project(), start);
  EXPECT_THAT(Changes({"undo"}).err, HasSubstr("nothing has been applied"));
}

TEST_F(Files, UndoNeverOverwritesLaterWork) {
  world.Setup("echo 1 > a; echo 1 > b");
  Session("echo 2 > a; echo 2 > b");
  ASSERT_TRUE(Succeeded(Apply()));
  world.Setup("echo 3 > a; touch b");
  const ProcessOutput refused = Changes({"undo"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("conflict: a ("));
  EXPECT_EQ(world.Setup("cat a b"), "3\n2\n");
  ASSERT_TRUE(Succeeded(Changes({"undo", "--skip-conflicts"})));
  EXPECT_EQ(world.Setup("cat a b"), "3\n1\n");
}

TEST_F(Files, NoLinkOnEitherSideLeadsAWriteOrAReadOutside) {
  world.Setup(R"(mkdir ~/outside swapped later; echo private > ~/outside/file
                 echo a | tee swapped/file later/file; ln -s ~/outside out; ln -s ~/outside/file alias
                 ln ~/outside/file hard)");
  const TreeDescription outside = DescribeTree(world.Path("~/outside"));
  Session(R"(rm out alias; mkdir out; echo b | tee out/file alias hard later/file later/new
             rm -r swapped; ln -s ~/outside swapped)");
  world.Setup("rm -r later; ln -s ~/outside later");
  const std::string diff = Changes({"diff"}).out;
  EXPECT_THAT(diff, HasSubstr("swapped (the link may lead out"));
  EXPECT_THAT(diff, Not(HasSubstr("+private")));
  EXPECT_THAT(Apply().err, HasSubstr("conflict: later/new"));
  ASSERT_TRUE(Succeeded(Apply({"--skip-conflicts"})));
  EXPECT_EQ(world.Setup("cat out/file alias hard"), "b\nb\nb\n");
  EXPECT_EQ(DescribeTree(world.Path("~/outside")), outside);
  ASSERT_TRUE(Succeeded(Changes({"undo"})));
  EXPECT_EQ(DescribeTree(world.Path("~/outside")), outside);
}

TEST_F(Files, WithholdsWhatThePolicyProtectsAndWhatIsNoPlainFile) {
  world.Setup("mkdir prod shut; echo a | tee prod/plan .env shut/file");
  AddRule(v1::FileRule::DENY, kDenyWrite, "prod");
  AddRule(v1::FileRule::DENY, kDenyAll, ".env");
  Session(R"(echo b | tee prod/plan .env tool; chmod 4755 tool; mkfifo fifo; chmod 0 shut
             mkdir -p sub/.GIT; echo b > sub/.GIT/config; chmod 0 .)");
  const ProcessOutput applied = Apply();
  ASSERT_TRUE(Succeeded(applied));
  for (const char* path : {"prod/plan", ".env", "fifo", "shut", "sub/.GIT"}) {
    EXPECT_THAT(applied.err, HasSubstr(Cat("never applied: ", path, " (")));
  }
  EXPECT_EQ(world.Setup("cat prod/plan .env shut/file tool; test ! -u tool; ls -A sub"),
            "a\na\na\nb\n");
  EXPECT_TRUE(Succeeded(Changes({"discard", "--yes"})));
}

TEST_F(Files, SeesAnEditThatKeepsSizeAndTime) {
  world.Setup("echo a > file");
  Session("cp -p file ~/stamp; echo b > file; touch -r ~/stamp file");
  EXPECT_THAT(Changes({"diff"}).out, HasSubstr("-a\n+b\n"));
}

TEST_F(Files, SeesNewNamesInADirectoryThatKeepsItsTimeOrWasPartlyApplied) {
  world.Setup("mkdir -p kept/deep; touch kept/deep/gone");
  Session(R"(touch -r kept/deep ~/stamp; mv kept/deep/{gone,new}; touch -r ~/stamp kept/deep
             mkdir added; touch added/{one,two})");
  ASSERT_TRUE(Succeeded(Apply({"last", "added/one"})));
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Setup("find . -type f | sort"), "./added/one\n./added/two\n./kept/deep/new\n");
}

TEST_F(Files, NothingTouchesACopyWhileItsSessionRuns) {
  UniqueFd lock = Must(Launch());
  InCopy("touch new");
  EXPECT_EQ(world.Query({"changes"}).at(0)["state"], "running");
  EXPECT_THAT(Changes({"diff"}).out, HasSubstr("b/new"));
  EXPECT_THAT(Apply().err, HasSubstr("still running"));
  EXPECT_THAT(Changes({"discard", "--yes"}).err, HasSubstr("still running"));
  EXPECT_FALSE(world.Exists("new"));
  lock.Reset();
  EXPECT_TRUE(Succeeded(Apply()));
  EXPECT_TRUE(world.Exists("new"));
}

TEST_F(Files, AsksBeforeApplyingOrDiscardingAndKeepsToOneProject) {
  Session("touch new");
  for (const char* verb : {"apply", "discard"})
    EXPECT_THAT(Changes({verb}).err, HasSubstr("--yes"));
  EXPECT_THAT(world.Host("cd ~; safehouse changes discard last --yes").err,
              HasSubstr("no copy of"));
  EXPECT_THAT(Changes({"diff", "zz"}).err, HasSubstr("no copy has the id"));
  EXPECT_EQ(world.Query({"changes", "list"}).at(0)["state"], "unapplied");
  EXPECT_TRUE(Succeeded(Changes({"discard", id, "--yes"})));
  EXPECT_THAT(world.Query({"changes", "list"}), IsEmpty());
  EXPECT_FALSE(world.Exists(copied.project().copy()));
  EXPECT_FALSE(world.Exists("new"));
}

TEST_F(Files, ADamagedCopyIsReportedAndKept) {
  Session("touch new");
  world.Write(Cat(world.state, "/copies/v1/", id, "/history/0/baseline"), "\xff\xff\xff");
  EXPECT_EQ(world.Query({"changes", "list"}).at(0)["state"], "damaged");
  EXPECT_THAT(Apply().err, HasSubstr("is damaged"));
  EXPECT_EQ(InCopy("ls"), "new\n");
}

TEST_F(Files, ApplyEqualsWorkingDirectlyAndUndoRestores) {
  CheckCases(40, [&] {
    const std::string setup = RandomOperations(20);
    const std::string work = RandomOperations(14);
    world.Setup("chmod -R u+w .; find . -mindepth 1 -delete\n" + setup);
    world.Setup(
        "for tree in ~/direct ~/patched; do mkdir -p $tree; chmod -R u+w $tree; rm -rf $tree; "
        "cp -pPR . $tree; done; cd ~/direct\n" +
        work);
    const TreeDescription first = Project();
    Session(work);
    const ProcessOutput patched = world.Host(R"sh(
        safehouse changes diff > ~/patch; cd ~/patched; chmod -R u+w .
        if grep -q '^diff' ~/patch; then git apply ~/patch; fi || exit
        list() { find . -type f -exec cksum {} + -o -type l -print -exec readlink {} \; | sort; }
        diff <(list) <(cd ~/direct; list))sh");
    const ProcessOutput applied = Apply();
    RC_LOG() << patched << applied << world.Read("~/patch");
    RC_ASSERT(patched.status == 0);
    RC_ASSERT(applied.status == 0);
    RC_ASSERT(Project() == DescribeTree(world.Path("~/direct")));
    RC_ASSERT(Changes({"diff"}).out == "");
    if (Project() != first) RC_ASSERT(Changes({"undo"}).status == 0);
    RC_ASSERT(Project() == first);
    RC_ASSERT(Changes({"discard", "--yes"}).status == 0);
  });
}

}  // namespace
}  // namespace safehouse::test
