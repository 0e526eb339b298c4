#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "lib/policy/evaluator.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/copy_policy.h"
#include "tests/e2e/copy/fixture.h"

namespace safehouse::test {
namespace {

class CopySession : public EverySettingTest {
 protected:
  std::string Fingerprint(const std::string& path) const {
    return world.Setup("find " + path + " -type f -exec cksum {} + -o -print | sort");
  }
  [[nodiscard]] ProcessOutput Apply() const {
    return world.Safehouse({"changes", "apply", "--yes"});
  }
};
IN_EVERY_SETTING(CopySession);

TEST_P(CopySession, RemovingEverythingLeavesTheOriginalAsItWas) {
  world.Setup(kSmallRepository + "mkdir build; echo out > build/out; echo KEY=hunter2 > .env");
  const std::string before = Fingerprint(".");
  const std::string wreck =
      Cat("cat .env; rm -rf ./* ./.??* ", ShellQuote(world.project), "/*; test ! -e numbers");
  for (Strings options : {Strings{"--copy"}, Strings{"--copy", "--add-dirs", world.home},
                          Strings{"--copy", "--exact"}}) {
    if (options.back() == "--exact" && (!has_fuse() || kIsDarwin)) continue;
    const ProcessOutput output = world.Confined("mv ~/project ~/moved; " + wreck, options);
    EXPECT_TRUE(Succeeded(output)) << options.back();
    EXPECT_EQ(output.out, kIsDarwin ? "" : "KEY=redacted-by-safehouse\n");
    ASSERT_EQ(Fingerprint("."), before) << options.back();
  }
  EXPECT_THAT(world.Safehouse({"changes", "diff", "--stat"}).out,
              ::testing::ContainsRegex("deleted +numbers"));
  EXPECT_TRUE(Succeeded(world.Confined(wreck)));
  EXPECT_FALSE(world.Exists("numbers"));
}

TEST_P(CopySession, WorkIsResumedReviewedAndApplied) {
  world.Setup(kSmallRepository + "mkdir sub");
  const ProcessOutput first = world.Confined(
      "pwd -P; printf '#!/bin/sh\\ncat other\\n' > tool; chmod +x tool; echo two > other; " +
          kCommitAll + "second",
      {"--copy"});
  ASSERT_TRUE(Succeeded(first));
  if (!kIsDarwin) {
    EXPECT_EQ(first.out, world.project + "\n");
  }
  EXPECT_EQ(world.Safehouse({"run", "--copy=last", "--", "./tool"}).out, "two\n");
  EXPECT_EQ(world.Host("cd sub; safehouse run --copy=last --workdir .. -- cat ../other").out,
            "two\n");
  EXPECT_EQ(world.Read("other"), "one\n");
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Setup("git status -s; git log --format=%s; ./tool"), "second\nfirst\ntwo\n");
  EXPECT_EQ(world.Safehouse({"run", "--copy", "--", "no-such-program"}).status, 127);
  EXPECT_EQ(world.Safehouse({"run", "--copy=zz", "--", "true"}).status, 125);
  EXPECT_EQ(world.Query({"changes", "list"}).size(), 1);
}

TEST_P(CopySession, AVirtualEnvironmentMayBeCalledDotEnv) {
  ASSERT_TRUE(
      Succeeded(world.Confined("mkdir -p .env/bin && echo x > .env/bin/activate", {"--copy"})));
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Read(".env/bin/activate"), "x\n");
}

TEST_P(CopySession, ALinkedWorktreesGitDirectoryIsNotWritten) {
  world.Setup(kSmallRepository + "git worktree add -q ../linked");
  const std::string before = Fingerprint(".git");
  world.project = world.Path("~/linked");
  ASSERT_TRUE(Succeeded(world.Confined(
      "echo two > other; " + kCommitAll + "second; git branch -f extra", {"--copy"})));
  EXPECT_EQ(world.Setup("cd ~/project; find .git -type f -exec cksum {} + -o -print | sort"),
            before);
  ASSERT_TRUE(Succeeded(Apply()));
  EXPECT_EQ(world.Setup("git status -s; git log --format=%s linked; git log --format=%s main"),
            "second\nfirst\nfirst\n");
}

TEST_P(CopySession, ApplyWaitsForEveryProcessOfTheSessionAndOtherCopiesAreClosed) {
  world.Setup("mkdir ~/signals; echo one > file");
  ASSERT_TRUE(Succeeded(world.Confined(
      "echo two > file; (for i in $(seq 2400); do test -e ~/signals/go && break; sleep 0.05; done) "
      "> /dev/null 2>&1 < /dev/null &",
      {"--copy", "--add-dirs", world.Path("~/signals")})));
  const Json running = world.Query({"changes", "list"}).at(0);
  EXPECT_EQ(running["state"], "running");
  const std::string other = ShellQuote(running["copy"].get<std::string>());
  EXPECT_EQ(world.Confined("cat file " + other + "/file", {"--copy", "--add-dirs", world.home}).out,
            "one\n");
  world.Write("~/signals/go", "");
  ASSERT_TRUE(Succeeded(world.Safehouse({"changes", "apply", "--yes", running["id"]})));
  EXPECT_EQ(world.Read("file"), "two\n");
}

TEST_P(CopySession, SecretsStayOutHoweverLargeTheProjectAndLinksInACopyGrantNothing) {
  world.Setup(kSmallRepository +
              R"(mkdir -p {1..150}/deep cache ~/private; echo hunter2 > ~/private/key
      echo PUBLIC=1 > 150/deep/.env; git add -A; git commit -qm public
      for n in 1 75 149; do echo KEY=hunter2 > $n/deep/values; ln -s values $n/deep/.env; done)");
  const Strings grant{"--add-dirs", world.Path("cache")};
  const ProcessOutput first = world.Confined(
      "cat */deep/values */deep/.env; rmdir cache; ln -s ~/private cache", {"--copy"});
  EXPECT_THAT(first.out, AllOf(HasSubstr("PUBLIC=1\n"), Not(HasSubstr("hunter2"))));
  const ProcessOutput second =
      world.Confined("cat cache/key ~/private/key", {"--copy=last", grant[0], grant[1]});
  EXPECT_TRUE(Refused(second, kDeniedErrno));
  EXPECT_EQ(second.out, "");
}

TEST(CopyInPlace, TheCopyGetsTheProjectsRulesAndTheOriginalNoWrites) {
  v1::Policy policy;
  const auto add = [&](v1::FileRule::Effect effect, uint32_t access, const char* path,
                       uint32_t rank) {
    *policy.add_files() = MakeRule(effect, access, path, rank, MakeOrigin("test"));
    policy.mutable_files()->rbegin()->set_locked(rank == layer::kLocked);
  };
  add(v1::FileRule::ALLOW, kGrantWrite, "/h", layer::kFlags);
  add(v1::FileRule::ALLOW, kGrantWrite, "/h/p", layer::kWorkdir);
  add(v1::FileRule::DENY, kDenyAll, "/h/p/.env", layer::kUser);
  add(v1::FileRule::DENY, kDenyWrite, "/h/main/.git/hooks", layer::kWorkdir);
  add(v1::FileRule::DENY, kDenyAll, "/h/.safehouse-copies", layer::kLocked);
  v1::CopyInfo info;
  const std::string work = "/h/.safehouse-copies/ab";
  info.mutable_project()->set_original("/h/p");
  info.mutable_project()->set_copy(work + "/tree/p");
  info.mutable_shared_git()->set_original("/h/main/.git");
  info.mutable_shared_git()->set_copy(work + "/git");
  MovePolicyToCopy(info, policy);

  const Evaluator evaluator(policy);
  EXPECT_EQ(policy.workdir(), work + "/tree/p");
  for (const char* path : {"/tree/p/file", "/git/HEAD"})
    EXPECT_TRUE(evaluator.CanWrite(work + path));
  for (const char* path : {"/tree/p/.env", "/git/hooks/x"})
    EXPECT_FALSE(evaluator.CanWrite(work + path));
  for (const char* path : {"/h/p/file", "/h/main/.git/HEAD"})
    EXPECT_FALSE(evaluator.CanWrite(path));
  EXPECT_FALSE(evaluator.CanRead("/h/.safehouse-copies/cd/tree/p/file"));
}

}  // namespace
}  // namespace safehouse::test
