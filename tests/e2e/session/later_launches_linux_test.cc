#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

// What one session leaves behind must give nothing to a later one, or to the user's own git.
class LeftBehind : public EverySettingTest {
 protected:
  void Leave(const std::string& script, const Strings& options = {}) {
    ASSERT_TRUE(Succeeded(world.Confined("set -e; " + script, options)));
    ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
  }

  [[nodiscard]] bool IsReported(std::string_view path) const {
    return !FindDenial(world, "write", path).is_null();
  }
};
IN_EVERY_SETTING(LeftBehind);

TEST_P(LeftBehind, NoNameOfAFolderHidesARepositorysHooks) {
  world.Setup("git init -q");
  for (const char* git : {"objects/.git", "refs/heads/a/.git", "a/.git/modules/b",
                          ".git/worktrees/c", "a/.git/worktrees/d/modules/e"}) {
    world.Setup(Cat("mkdir -p ", git, "/hooks"));
    EXPECT_TRUE(Refused(world.Confined(Cat("echo : > ", git, "/hooks/post-index-change")), EACCES))
        << git;
    EXPECT_TRUE(Succeeded(world.Confined(Cat("echo : > ", git, "/description")))) << git;
  }
}

TEST_P(LeftBehind, APointerToAFolderWithOpenHooksIsReported) {
  world.Setup("git init -q");
  Leave(
      "mkdir -p a b c d .git/x .git/modules/d; echo gitdir: ../.git/x > a/.git; "
      "echo gitdir: ../.git/modules/refs/heads/x > b/.git; "
      "echo gitdir: ../node_modules/n/.git/modules/x > c/.git; echo gitdir: ../.git/modules/d > "
      "d/.git");
  for (const char* pointer : {"a/.git", "b/.git", "c/.git"})
    EXPECT_TRUE(IsReported(pointer)) << pointer;
  EXPECT_FALSE(IsReported("d/.git"));
}

TEST_P(LeftBehind, ACheckoutThatALinkLeadsOutOfTheProjectIsReported) {
  world.Setup("git init -q; mkdir -p .git/modules/a .git/modules/b b ~/victim");
  Leave(
      "for name in a b; do git config -f .git/modules/$name/config core.worktree ../../../$name; "
      "done; ln -s ~/victim a");
  EXPECT_TRUE(IsReported(".git/modules/a/config"));
  EXPECT_FALSE(IsReported(".git/modules/b/config"));
}

TEST_P(LeftBehind, APathThroughDevIsJudgedLikeAnyOther) {
  EXPECT_TRUE(Refused(world.Confined("echo > /dev/pts/../..$PWD/.safehouse.toml"), EACCES));
  EXPECT_TRUE(Succeeded(world.Confined("echo > /dev/pts/../..$PWD/plain; echo > /dev/null")));
}

TEST_P(LeftBehind, TheWardenReadsNothingThroughAFolderThatBecameALink) {
  world.Write("~/closed/HEAD", "ref: refs/heads/main\n");
  world.Write("~/closed/config", "[url \"canary\"]\ninsteadOf = x\n");
  Leave("mkdir d; echo > d/config; mv d moved; ln -s ~/closed d");
  for (const Json& denial : LastDenials(world))
    EXPECT_THAT(denial.dump(), Not(HasSubstr("canary")));
  Leave("mkdir e; echo > e/HEAD; printf '[url \"own\"]\\ninsteadOf = x\\n' > e/config");
  EXPECT_THAT(FindDenial(world, "write", "e/config").dump(), HasSubstr("url.own"));
}

TEST_P(LeftBehind, ALinkInACacheIsRefusedAsAnOption) {
  world.Write("~/.ssh/id_rsa", "secret");
  Leave("mkdir -p ~/.cache/pip/real; cd ~/.cache/pip; ln -s ~/.ssh out; ln -s real in");
  EXPECT_TRUE(Exited(world.Confined("true", {"--add-dirs-ro", "~/.cache/pip/out"}), 125,
                     "every session can write"));
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--add-dirs-ro", "~/.cache/pip/in"})));
}

TEST_P(LeftBehind, AFolderThatWasLentOnceIsNotKeptAsAWorktree) {
  world.Setup("git init -q; git commit -q --allow-empty -m first; git worktree add -q ~/real");
  for (const char* file : {"~/real/f", "~/notes/f"}) world.Write(file, "text");
  Leave(
      "mkdir .git/worktrees/x; echo ~/notes/.git > .git/worktrees/x/gitdir; "
      "echo gitdir: $PWD/.git/worktrees/x > ~/notes/.git",
      {"--add-dirs", "~/notes"});
  EXPECT_TRUE(Refused(world.Confined("cat ~/notes/f"), EACCES));
  EXPECT_TRUE(Succeeded(world.Confined("cat ~/real/f ~/notes/.git")));
}

TEST_P(LeftBehind, NorAsAGitDirectory) {
  world.Write("~/docs/f", "text");
  Leave(
      "mkdir -p ~/docs/objects ~/docs/worktrees/x; touch ~/docs/HEAD; "
      "echo $PWD/.git > ~/docs/worktrees/x/gitdir; echo gitdir: ~/docs/worktrees/x > .git",
      {"--add-dirs", "~/docs"});
  const ProcessOutput later = world.Confined("cat ~/docs/f");
  EXPECT_TRUE(Refused(later, EACCES));
  EXPECT_THAT(later.err, HasSubstr("touch .git"));
}

TEST_P(LeftBehind, RulesThatASessionWroteAreNamed) {
  world.Write("~/.ssh/id_rsa", "secret");
  world.Write("~/own.toml", "");
  Leave("echo add-dirs-ro=~/.ssh > .safehouse; touch p.toml", {"--allow-workdir-config-writes"});
  const ProcessOutput trusted = world.Confined("cat ~/.ssh/id_rsa", {"--trust-workdir-config"});
  EXPECT_NE(trusted.status, 0);
  EXPECT_THAT(trusted.err, HasSubstr(".safehouse was changed while a session"));
  EXPECT_THAT(world.Confined("true", {"--policy", "./p.toml"}).err,
              HasSubstr("p.toml was changed"));
  EXPECT_THAT(world.Confined("true", {"--policy", "~/own.toml"}).err,
              Not(HasSubstr("was changed")));
}

TEST_P(LeftBehind, AProgramInAnotherProjectNeverRunsOutside) {
  world.Setup(
      "mkdir -p ~/other/bin ~/tools; printf '#!/bin/sh\\necho \"$PYTHONPATH\" > ~/ran\\n' > "
      "~/tools/npm; chmod +x ~/tools/npm");
  Leave("printf '#!/bin/sh\\ntouch ~/planted\\n' > ~/other/bin/npm; chmod +x ~/other/bin/npm",
        {"--add-dirs", "~/other"});
  world.environment["PATH"].insert(0,
                                   Cat(world.Path("~/other/bin"), ":", world.Path("~/tools"), ":"));
  world.environment["PYTHONPATH"] = Cat(world.Path("~/other"), ":/opt/kept");
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--net=allowlist"})));
  EXPECT_FALSE(world.Exists("~/planted"));
  EXPECT_EQ(world.Read("~/ran"), "/opt/kept\n");
}

TEST_P(LeftBehind, NorDoesAScriptThatFetchesASecret) {
  world.Write("~/other/token", "#!/bin/sh\necho value\n", 0755);
  world.Setup("safehouse secret set ci --env CI --host ci.example.test --command '~/other/token'");
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--secret", "ci"})));
  for (const char* attempt :
       {"echo 'touch ~/planted' >> ~/other/token",
        "mkdir -p ~/.cache/pip; mv ~/other/token ~/.cache/pip; ln -s ~/.cache/pip/token ~/other",
        "rm ~/other/token; mkdir ~/other/token",
        "rmdir ~/other/token; ln -s missing ~/other/token"}) {
    Leave(attempt, {"--add-dirs", "~/other"});
    EXPECT_TRUE(
        Exited(world.Confined("true", {"--secret", "ci"}), 125, "a session could have written"));
  }
  EXPECT_FALSE(world.Exists("~/planted"));
}

TEST_P(LeftBehind, NorDoesAFolderThatPythonRunsForASecret) {
  world.Write("~/other/tool/__main__.py", "print('value')\n");
  world.Setup(
      "safehouse secret set ci --env CI --host ci.example.test "
      "--command 'python3 ~/other/tool 2> /dev/stderr | cat /dev/stdin'");
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--secret", "ci"})));
  Leave("echo pass >> ~/other/tool/__main__.py", {"--add-dirs", "~/other"});
  EXPECT_TRUE(
      Exited(world.Confined("true", {"--secret", "ci"}), 125, "a session could have written"));
}

TEST_P(LeftBehind, AGrantFromADoubtedFileIsRememberedLikeAnyOther) {
  world.Setup("mkdir ~/data ~/other");
  Leave("echo add-dirs=~/data > .safehouse", {"--allow-workdir-config-writes"});
  Leave("ln -s ~/other ~/data/link", {"--trust-workdir-config"});
  EXPECT_TRUE(Exited(world.Confined("true", {"--add-dirs", "~/data/link"}), 125, "is a link made"));
}

TEST_P(LeftBehind, AWorktreeMayBeCalledHooks) {
  Leave("git init -q; git commit -q --allow-empty -m first; git worktree add -q trees/hooks");
  EXPECT_FALSE(IsReported("trees/hooks/.git"));
}

}  // namespace

}  // namespace safehouse::test
