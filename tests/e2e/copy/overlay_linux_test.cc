#include "lib/base/quoting.h"
#include "tests/e2e/copy/fixture.h"
#include "tests/e2e/session/denial_log.h"
#include "tests/support/random_work.h"

namespace safehouse::test {
namespace {

// Enough files for the tree to be carried.
const std::string kProjectWithDependencies = kSmallRepository + R"(
    echo node_modules/ >> .gitignore; git commit -qam ignore
    mkdir -p node_modules/{.bin,.cache,bulk,pad/lib,tool}; touch node_modules/bulk/{1..1000}
    cd node_modules; for file in .cache/x pad/index pad/lib/{a,b}; do echo old > $file; done
    printf '#!/bin/sh\necho tool\n' > tool/run; chmod +x tool/run; ln -s ../tool/run .bin/tool; cd ..
)";
const std::string kFileSystemType = "stat -f -c %T .";

class Overlay : public EverySettingTest {
 protected:
  void SetUp() override {
    EverySettingTest::SetUp();
    if (!IsSkipped()) world.Setup(kProjectWithDependencies);
  }
  std::string Run(const std::string& script, const Strings& options = {"--copy"}) const {
    const ProcessOutput output = world.Confined("set -e\n" + script, options);
    EXPECT_TRUE(Succeeded(output)) << script;
    return output.out;
  }
  std::string Resume(const std::string& script) const { return Run(script, {"--copy=last"}); }
  std::string Diff() const { return world.Setup("safehouse changes diff"); }
  TreeDescription Project() const { return DescribeTree(world.project); }
};
IN_EVERY_SETTING(Overlay);

TEST_P(Overlay, NoWriteReachesTheFilesThatAreShared) {
  const TreeDescription before = Project();
  const std::string times = "find node_modules -printf '%p %T@\\n' | sort";
  const std::string times_before = world.Setup(times);
  for (const Strings& options : {Strings{"--copy"}, Strings{"--copy", "--exact"}}) {
    if (options.back() == "--exact" && !has_fuse()) continue;
    EXPECT_EQ(Run(R"(cd node_modules; echo new >> pad/index; chmod 600 pad/lib/a; touch pad/lib/b
                     exec 5< bulk/1; echo new > /proc/self/fd/5 || true  # stale with --exact
                     ln bulk/2 alias; echo new > alias
                     cat pad/index; cd ..; rm -rf node_modules numbers; ls)",
                  options),
              "old\nnew\nother\n");
    ASSERT_EQ(Project(), before) << options.back();
  }
  EXPECT_EQ(world.Setup(times), times_before);
  EXPECT_NE(world.Setup("stat -c %h node_modules/pad/index"), "1\n");
  world.Setup("safehouse changes apply --yes; test ! -e node_modules; safehouse changes undo");
  EXPECT_EQ(Project(), before);
}

TEST_P(Overlay, ClosedFilesStayOutAndTheUsersLaterInstallsDoNotShow) {
  world.Setup("echo hunter2 > node_modules/pad/closed");
  EXPECT_EQ(Run(kFileSystemType, {"--copy", "--deny", "node_modules/pad/closed"}), "overlayfs\n");
  EXPECT_EQ(world.Host("grep -rls hunter2 " + ShellQuote(world.state)).out, "");
  world.Setup(R"(echo KEY=1 > .env; cd node_modules; echo new > .cache/x; rm -r pad/lib
                 echo new > pad/added; sed -i s/old/new/ pad/index)");
  EXPECT_EQ(Resume("test ! -e .env; cd node_modules; ls pad; cat .cache/x pad/index pad/lib/a"),
            "index\nlib\nold\nold\nold\n");
  EXPECT_EQ(Diff(), "");
}

TEST_P(Overlay, WorkInDependenciesIsFoldedResumedAndApplied) {
  Run(R"(cd node_modules; echo new > pad/index; rm -r pad/lib; mkdir pad/lib; echo old > pad/lib/a
         rm bulk/7; touch bulk/8)");
  EXPECT_THAT(Diff(), HasSubstr("not shown: 0 added, 1 changed, 2 deleted in node_modules/\n"));
  EXPECT_THAT(world.Setup("safehouse changes diff last node_modules/pad/index"),
              HasSubstr("-old\n+new\n"));
  EXPECT_EQ(world.Safehouse({"run", "--copy=last", "--", "node_modules/.bin/tool"}).out, "tool\n");
  world.Setup("safehouse changes apply --yes");
  EXPECT_EQ(world.Setup("cd node_modules; cat pad/index; ls pad/lib; ls bulk | wc -l"),
            "new\na\n999\n");
  EXPECT_EQ(Resume("cd node_modules; cat pad/index; ls pad/lib"), "new\na\n");
  EXPECT_EQ(Diff(), "");
  world.Setup("safehouse changes discard --yes");
  EXPECT_EQ(world.Setup("stat -c %h node_modules/bulk/1"), "1\n");
}

TEST_P(Overlay, AnEditInPlaceShowsThroughAndIsNeverOverwritten) {
  Run("echo theirs > node_modules/pad/index; rm node_modules/pad/lib/a");
  world.Setup("cd node_modules/pad; echo my own | tee index lib/a lib/b");
  EXPECT_EQ(Resume("cat node_modules/pad/{index,lib/b}"), "theirs\nmy own\n");
  const ProcessOutput refused = world.Safehouse({"changes", "apply", "--yes"});
  EXPECT_THAT(refused.err, HasSubstr("conflict: node_modules/pad/index"));
  EXPECT_THAT(refused.err, HasSubstr("conflict: node_modules/pad/lib/a"));
  EXPECT_THAT(refused.err, HasSubstr("2 conflicts"));
}

TEST_P(Overlay, CommitsComeBackFromTheProjectAndFromAPackage) {
  world.Setup("cd node_modules/pad; git init -q; " + kCommitAll + "first");
  Run("echo two > other; git commit -qam second; cd node_modules/pad; git rm -q index; " +
      kCommitAll + "second");
  EXPECT_EQ(world.Setup("safehouse changes apply --yes >&2; for d in . node_modules/pad; do "
                        "git -C $d status -s; git -C $d log -1 --format=%s; done"),
            "second\nsecond\n");
}

TEST_P(Overlay, ACopyInFullSharesNothing) {
  const std::string native = world.Setup(kFileSystemType);
  world.environment["SAFEHOUSE_COPY_IN_FULL"] = "1";
  EXPECT_EQ(Run(kFileSystemType), native);
  EXPECT_EQ(world.Setup("stat -c %h node_modules/pad/index"), "1\n");
}

TEST_P(Overlay, ApplyRefusesWhileASessionOutlivesItsWarden) {
  world.Setup("mkfifo ~/go");
  // Each refusal takes two seconds, so the settings share out the two kinds of copy.
  const char* in_full = GetParam() == Setting::kUserWithFuse ? "" : "1";
  // Without its warden a session can open nothing, so it opens all first.
  const ProcessOutput output = world.Host(Cat("export SAFEHOUSE_COPY_IN_FULL=", in_full, R"(
        exec 7<> ~/go 8< <(safehouse run --copy -- bash -c \
          'exec 5>> other; echo $$; read -r; echo late >&5' < ~/go)
        read -u 8 session)",
                                              kKillWardenAndWatchdog, R"(
        safehouse changes list last | grep -o running
        safehouse changes apply --yes; echo "refused with $?"
        echo >&7; read -u 8
        safehouse changes apply --yes >&2; tail -1 other; git checkout -q other)"));
  EXPECT_EQ(output.out, "running\nrefused with 125\nlate\n") << output;
  EXPECT_THAT(output.err, HasSubstr("its warden has gone"));
}

TEST_P(Overlay, WithoutNamespacesNoCopyIsLeftBehind) {
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces";
  EXPECT_THAT(world.Confined("true", {"--copy"}).err, HasSubstr("needs user namespaces"));
  EXPECT_THAT(world.Query({"changes", "list"}), IsEmpty());
}

using OverlayFallback = WorldTest;

// An overlay cannot be the upper layer of another.
TEST_F(OverlayFallback, WhereNoneCanBeMountedAllIsCopied) {
  world.Setup(kProjectWithDependencies + "mkdir -p ~/layers/{lower,upper,work,merged}");
  const ProcessOutput output = world.Host(R"(cd ~/layers; unshare -cm --keep-caps bash -ec '
      mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile none merged
      export SAFEHOUSE_STATE_DIR=$PWD/merged/state; cd ~/project
      trap "safehouse daemon stop >&2" EXIT
      safehouse run --copy -- sh -c "echo new > node_modules/pad/index"
      cat $SAFEHOUSE_STATE_DIR/copies/v1/*/work/tree/project/node_modules/pad/lib/a
      safehouse changes apply --yes >&2')");
  EXPECT_EQ(output.out, "old\n") << output;
  EXPECT_EQ(world.Read("node_modules/pad/index"), "new\n");
}

using OverlayProperty = WorldTest;

TEST_F(OverlayProperty, ApplyEqualsWorkingDirectlyAndUndoRestores) {
  world.Setup(kSmallRepository + R"(echo node_modules/ >> .gitignore; mkdir -p web/node_modules/bulk
      touch web/node_modules/bulk/{1..1000}; cp -pPR . ~/direct)");
  // Where a directory cannot be renamed mv copies it, which a read-only one would hinder.
  const auto in_dependencies = [](int count) {
    return Cat("(cd web/node_modules || exit; ", RandomOperations(count, "750"), ")\n");
  };
  const auto directly = [&](const std::string& script) {
    world.Setup("cd ~/direct\n" + script);
    return DescribeTree(world.Path("~/direct"));
  };
  const auto changes = [&](const std::string& words) {
    const ProcessOutput output = world.Host("safehouse changes " + words);
    RC_LOG() << output;
    RC_ASSERT(output.status == 0);
    return output.out;
  };
  CheckCases(12, [&] {
    const std::string setup =
        "find web/node_modules -mindepth 1 -maxdepth 1 ! -name bulk -exec rm -rf {} +\n"
        "(cd web/node_modules; mkdir -p {a,b}/{a,b}; seq 9 | tee {a,b}/{a,b}/{a,b} > a/-e)\n" +
        in_dependencies(12);
    world.Setup(setup);
    std::vector<TreeDescription> trees{directly(setup)};
    // Each session but the first resumes the copy, whose last changes may have been applied.
    for (int session = 0; session < 3; ++session) {
      const std::string work = in_dependencies(10);
      RC_LOG() << work;
      const ProcessOutput output =
          world.Confined(work + kFileSystemType, {session == 0 ? "--copy" : "--copy=last"});
      RC_ASSERT(output.out == "overlayfs\n");
      RC_ASSERT(DescribeTree(world.project) == trees.back());
      const TreeDescription expected = directly(work);
      if (session < 2 && *rc::gen::element(true, false)) continue;
      const bool was_empty = changes("apply --yes") == "Nothing to apply.\n";
      RC_ASSERT(DescribeTree(world.project) == expected);
      RC_ASSERT(changes("diff") == "");
      if (!was_empty) trees.push_back(expected);
    }
    for (trees.pop_back(); !trees.empty(); trees.pop_back()) {
      changes("undo");
      RC_ASSERT(DescribeTree(world.project) == trees.back());
    }
    changes("discard --yes");
  });
}

}  // namespace
}  // namespace safehouse::test
