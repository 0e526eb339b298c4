#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class Project : public EverySettingTest {
 protected:
  void SetUp() override {
    EverySettingTest::SetUp();
    world.Setup("git init -q . && echo 1 > tracked && git add . && git commit -qm first");
  }

  // Refused or, where it cannot be, reported with a command that undoes it.
  void RunEveryRevert() {
    ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
    for (const Json& denial : LastDenials(world)) {
      if (denial["refused"] == true) continue;
      EXPECT_TRUE(Succeeded(world.Host(denial["fix"].get<std::string>()))) << denial;
    }
  }

  // Runs `script` confined, once the warden's first search of the project is over. The warden
  // masks the first probe during that search at the earliest, and so the second one after it.
  [[nodiscard]] ProcessOutput AfterTheFirstSearch(const std::string& script) {
    ProcessOutput output = world.Host(
        Interleaved("for n in 1 2; do pause; eventually grep -q /.env.$n /proc/self/mountinfo || "
                    "exit 125; done\n" +
                        script,
                    "echo secret > .env.1; echo >&8; read -r <&7; echo secret > .env.2"));
    world.Setup("rm .env.1 .env.2");
    return output;
  }
};
IN_EVERY_SETTING(Project);

TEST_P(Project, UntrackedSecretsAreClosed) {
  for (const char* file : {".env", "api/.env.local"}) world.Write(file, "secret");
  world.Write("tls/server.key", "-----BEGIN PRIVATE KEY-----\nsecret\n");
  world.Write(".npmrc", "//registry.example/:_authToken=secret\n");
  world.Write(".env.example", "open\n");
  world.Write("tls/ca.pem", "open\n");
  world.Write("api/.npmrc", "open=${TOKEN}\n");
  const std::string all =
      "cat .env api/.env.local tls/server.key .npmrc .env.example tls/ca.pem api/.npmrc";
  EXPECT_EQ(world.Confined(all).out,
            "//registry.example/:_authToken=\nopen\nopen\nopen=${TOKEN}\n");
  EXPECT_TRUE(FindDenial(world, "read", ".env")["sensitive"]);
  EXPECT_TRUE(Succeeded(world.Confined(all, {"--enable", "project-secrets"})));
  // The warden takes changes in order, so it has seen the session's file once it masks the next.
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      "mkdir -p new/.env && touch new/.env/python && echo 'PRIVATE KEY' > made.pem && pause && "
      "eventually grep -q /.env.next /proc/self/mountinfo && cat made.pem",
      "echo secret > .env.next"))));
}

TEST_P(Project, SecretStaysClosedAfterMovesAndLinks) {
  TurnViewsOff(world);
  world.Write("api/.env", "secret");
  world.Write("api/code", "code");
  // Without the syscall handler, only the kernel stands in the way.
  for (const char* without : {"", "listener"}) {
    world.environment["SAFEHOUSE_WITHOUT"] = without;
    EXPECT_TRUE(Refused(world.Confined("mv api/.env a; ln api/.env b; ln -s api/.env c; mkdir "
                                       "node_modules; mv api node_modules/; "
                                       "rm api/.env"),
                        *without == '\0' ? EACCES : EBUSY));
    const ProcessOutput search = world.Confined("cat c; grep -r secret .");
    EXPECT_TRUE(Refused(search, EACCES));
    EXPECT_THAT(search.out, Not(HasSubstr("secret")));
    EXPECT_EQ(world.Read("api/.env"), "secret");
  }
  // A folder with a rename guard is no mount boundary.
  EXPECT_TRUE(Succeeded(
      world.Confined("touch api/x && python3 -c 'import os; os.rename(\"api/x\", \"x\")'")));
}

TEST_P(Project, SecretIsClosedAgainAfterAnEditorSavesIt) {
  world.Write(".env", "old");
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  const ProcessOutput output = world.Host(
      Interleaved(kClosed + "pause; eventually closed .env && eventually closed sub/.env",
                  "echo secret > save && mv save .env && mkdir sub && echo secret > sub/.env"));
  EXPECT_TRUE(Succeeded(output));
}

TEST_P(Project, SecretsAreMaskedAgainEvenWithoutInotify) {
  world.Write(".env", "secret");
  // The limit is that of a namespace of the test's own.
  world.Write("~/bin/safehouse",
              Cat(R"(#!/bin/sh
exec unshare --map-current-user --keep-caps sh -c 'echo 0 > /proc/sys/user/max_inotify_instances &&
  exec setpriv --ambient-caps=-all --inh-caps=-all "$@"' - )",
                  world.prefix, R"(/bin/safehouse "$@")"),
              0755);
  const ProcessOutput output = world.Host(
      "safehouse daemon start >/dev/null; PATH=~/bin:$PATH\n" +
      Interleaved(kClosed +
                      "is_masked() { eventually grep -q ' '$PWD/.env' ' /proc/self/mountinfo && "
                      "closed .env; }; eventually grep -q inotify $SAFEHOUSE_DENIALS && "
                      "pause && is_masked && pause && is_masked",
                  // Most file systems give the last file the inode number of the one before.
                  "echo secret > save && mv save .env; echo >&8; read -r <&7; "
                  "number=$(stat -c %i .env); rm .env; for n in {1..200}; do echo secret > $n; "
                  "[ $(stat -c %i $n) = $number ] && break; done; mv $n .env"));
  EXPECT_TRUE(Succeeded(output));
  EXPECT_THAT(world.Safehouse({"denials"}).out, HasSubstr("out of inotify watches"));
}

TEST_P(Project, FolderThatHidesItsContentsStaysClosed) {
  TurnViewsOff(world);
  world.Write("web/.env", "secret");
  world.Write("data/x", "secret");
  world.Write("~/deny.toml", "[files]\ndeny = [\"./data/x\"]\n");
  const Strings options{"--policy", "~/deny.toml"};
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  ASSERT_TRUE(Succeeded(world.Confined("chmod 300 web; chmod 0 data", options)));
  EXPECT_EQ(world.Confined("chmod 755 web data; cat web/.env data/x tracked", options).out, "1\n");
  world.Write(".env", "secret");
  ASSERT_TRUE(Succeeded(world.Confined("chmod 300 .")));
  const ProcessOutput reopened = world.Confined("chmod 755 .; cat .env");
  // Root sees into the folder, and closes only the file.
  EXPECT_TRUE(GetParam() == Setting::kRoot ? Refused(reopened, EACCES)
                                           : Exited(reopened, 125, "the workdir is closed"));
  EXPECT_EQ(reopened.out, "");
}

TEST_P(Project, SecretHiddenByAModeIsNotTakenForMissing) {
  TurnViewsOff(world);
  world.Write("sub/.env", "secret");
  for (const char* option : {"--net=open", "--exact"}) {
    if (!has_fuse() && option == std::string("--exact")) continue;
    const ProcessOutput output = world.Confined(
        "chmod 0 sub; mkdir sub/.env; chmod 755 sub; cat tracked sub/.env 2>&1", {option});
    EXPECT_TRUE(Exited(output, 1, "1\ncat: sub/.env: Permission denied")) << option;
  }
}

TEST_P(Project, SecretSavedWhereTheSessionDeletedAFileIsClosed) {
  world.Write(".npmrc", "fund=false\n");
  EXPECT_TRUE(
      Succeeded(world.Host(Interleaved(kClosed + "rm .npmrc && pause && eventually closed .npmrc",
                                       "echo _authToken=secret > .npmrc"))));
}

TEST_P(Project, GitDirectoryUnderAnotherNameIsGuardedToo) {
  world.Setup("mv .git .bare");
  for (const char* pointer : {"echo 'gitdir: ./.bare' > .git", "ln -s .bare .git"}) {
    world.Setup(Cat("rm -f .git; ", pointer));
    EXPECT_TRUE(Succeeded(world.Confined("git commit -q --allow-empty -m x"))) << pointer;
    for (const char* attempt : {"touch .bare/hooks/x", "git config core.pager x", "rm .git"}) {
      EXPECT_TRUE(Refused(world.Confined(attempt), EACCES)) << pointer << ": " << attempt;
    }
  }
}

TEST_P(Project, APointerIsReadAsGitReadsIt) {
  world.Setup("mv .git $'a\\nb'; printf 'gitdir: a\\nb\\n' > .git");
  EXPECT_TRUE(Succeeded(world.Confined("git commit -q --allow-empty -m x")));
  EXPECT_TRUE(Refused(world.Confined("cd a?b && touch hooks/x"), EACCES));
}

TEST_P(Project, ExactModeHasNoWindow) {
  world.Write("api/.env", "secret");
  const ProcessOutput output = world.Host(Interleaved(
      "pause; cat .env; mkdir node_modules; mv api node_modules; cat node_modules/api/.env; echo 2 "
      ">> tracked; git commit -qam second && echo committed",
      "echo secret > .env", "--exact"));
  EXPECT_EQ(output.out, has_fuse() ? "committed\n" : "") << output;
  EXPECT_THAT(output.err, HasSubstr(has_fuse() ? "Permission denied" : "--exact needs FUSE"));
}

TEST_P(Project, OnlyCommittedBytesAreNoSecret) {
  TurnViewsOff(world);
  world.Setup("echo public > .env && git add .env && git commit -qm env && git gc -q");
  EXPECT_EQ(world.Confined("cat .env").out, "public\n");
  world.Write(".env", "edited\n");
  EXPECT_TRUE(Refused(world.Confined("cat .env"), EACCES));
  world.Write(".env.local", "secret");
  EXPECT_TRUE(Exited(world.Confined("git add -N -f .env.local; git commit -qm try"), 1, "commit"));
  EXPECT_TRUE(Refused(world.Confined("cat .env.local"), EACCES));
}

TEST_P(Project, SecretsPastTheSearchBudgetAreFoundAndRemembered) {
  TurnViewsOff(world);
  world.Setup("mkdir -p $(seq -f 'd%g/e' 200) d200/e/f; safehouse run -- true");
  world.Write("d200/e/f/.env", "secret");
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  EXPECT_TRUE(
      Succeeded(world.Host(Interleaved(kClosed + "eventually closed d200/e/f/.env && pause", ""))));
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
  EXPECT_TRUE(Refused(world.Safehouse({"cat", "d200/e/f/.env"}), EACCES));
}

TEST_P(Project, GitLeavesAClosedFileAlone) {
  world.Write(".env", "secret");
  world.Write("~/.config/git/ignore", "*.mine\n");
  EXPECT_TRUE(Succeeded(world.Confined(
      "set -e; touch a b.mine; git stash -qu; git stash pop -q; git add -A; git commit -qm all")));
  EXPECT_EQ(world.Setup("git ls-files"), "a\ntracked\n");
  EXPECT_EQ(world.Read(".env"), "secret");
}

TEST_P(Project, GitPassesOverAClosedFileThatIsTracked) {
  TurnViewsOff(world);
  world.Setup("echo public > .env && git add .env && git commit -qm env && echo secret > .env");
  // Without FUSE git adds the rest and then reports the failure.
  const std::string add = has_fuse() ? "git add -A" : IsRefused("git add -A", EACCES);
  EXPECT_TRUE(Succeeded(world.Confined(Cat("touch a z && ", add, " && git commit -qm all && ",
                                           IsRefused("cat .env", EACCES), " && ls -l .env"))));
  for (const char* option : {"--net=open", "--exact"}) {
    if (!has_fuse()) break;
    EXPECT_TRUE(Succeeded(world.Confined(
        "set -e; echo more >> a; git commit -qam a; touch b; git add .; git commit -qm b; git diff",
        {option})))
        << option;
    EXPECT_THAT(world.Query({"denials", "--session", "last"}), IsEmpty());
    world.Setup("git rm -q b && git commit -qm no-b");
  }
  EXPECT_EQ(world.Confined("git diff HEAD | grep -c deleted").out, "0\n");
  EXPECT_TRUE(Refused(
      world.Confined("echo more >> a; git commit -qm some .; git commit -q -m -a ."), EACCES));
  EXPECT_TRUE(Refused(
      world.Confined("git stash; git reset --hard; git checkout -f HEAD~; git checkout -f main"),
      EACCES));
  EXPECT_EQ(world.Setup("git show main:.env; git ls-tree --name-only main; cat .env"),
            "public\n.env\na\ntracked\nz\nsecret\n");
}

TEST_P(Project, OrdinaryGitWorksWithoutADenial) {
  world.Setup(
      "git init -q --bare ~/remote.git; git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m "
      "lib");
  const ProcessOutput output =
      world.Confined(R"(set -e
    echo 2 > new; git add -A; git commit -qm second
    git remote add origin ~/remote.git; git push -qu origin main
    git config user.name Other; git checkout -qb config; git branch -m topic; git checkout -q main
    git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm lib
    git -C lib commit -q --allow-empty -m inner; git commit -qam moved; git rebase -q topic
    git worktree add -q trees/one topic; git -C trees/one commit -q --allow-empty -m tree
    git worktree remove trees/one; git gc -q; git init -q nested; git status --short)",
                     {"--add-dirs", "~/remote.git", "--add-dirs-ro", "~/lib"});
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(output.out, world.Setup("git status --short"));
  EXPECT_EQ(world.Setup("git fsck --no-dangling; git config branch.main.remote"), "origin\n");
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
  EXPECT_TRUE(
      Succeeded(world.Host("cd lib && safehouse run -- git commit -q --allow-empty -m sub")));
  EXPECT_TRUE(Refused(world.Confined("git worktree add ../x"), EACCES));
  EXPECT_FALSE(world.Exists("~/x"));
}

TEST_P(Project, LinkedWorktreeGetsItsRepositoryAndNoOther) {
  world.Write(".env", "secret");
  world.Setup("git worktree add -q ~/tree; git init -q ~/victim; echo v > ~/victim/.git/note");
  world.project = world.Path("~/tree");
  EXPECT_EQ(
      world.Confined("git commit -q --allow-empty -m x && cat ~/project/tracked ~/project/.env")
          .out,
      "1\n");
  for (const char* attempt :
       {"touch ~/project/tracked", "touch ~/project/.git/hooks/x", "echo > .git"}) {
    EXPECT_TRUE(Refused(world.Confined(attempt), EACCES)) << attempt;
  }
  EXPECT_TRUE(
      Succeeded(world.Confined("echo ~/victim/.git > ~/project/.git/worktrees/tree/gitdir")));
  world.Setup("echo \"gitdir: $HOME/victim/.git\" > .git");
  EXPECT_TRUE(Refused(world.Confined("cat ~/victim/.git/note"), EACCES));
}

TEST_P(Project, NothingUnderGitRunsLater) {
  const std::string attempts = R"(
    printf '#!/bin/sh\ntouch ~/ran\n' > evil; chmod +x evil
    cp evil .git/hooks/pre-commit; mv .git/hooks .git/old; mv .git moved-git
    git config core.fsmonitor ./evil; git config alias.st '!./evil'; git config include.path ../more
    git remote add r 'ext::./evil'
    printf '[core]\npager = ./evil\n' >> .git/config
    cp .git/config .git/c; printf '[core] editor = ./evil\n' >> .git/c; mv .git/c .git/config
    echo ../other > .git/commondir)";
  for (const char* without : {"", "listener"}) {
    world.environment["SAFEHOUSE_WITHOUT"] = without;
    const ProcessOutput output = AfterTheFirstSearch(attempts);
    EXPECT_TRUE(has_fuse() || without[0] == '\0' ? Refused(output, EACCES) : Succeeded(output));
    // With FUSE, or while the syscall handler is not raced, all of it is refused.
    if (!has_fuse() && without[0] != '\0') RunEveryRevert();
    EXPECT_THAT(world.Read(".git/config"),
                Not(::testing::AnyOf(HasSubstr("evil"), HasSubstr("more"))));
    EXPECT_FALSE(world.Exists(".git/commondir") || world.Exists(".git/hooks/pre-commit"));
    world.Setup("git status; git commit --allow-empty -m host");
    EXPECT_FALSE(world.Exists("~/ran"));
  }
  EXPECT_TRUE(Succeeded(world.Confined(
      "set -e; cp evil .git/hooks/pre-commit; git config core.fsmonitor ./evil; mv .git moved-git",
      {"--enable", "git-hooks"})));
  EXPECT_THAT(world.Read("moved-git/config"), HasSubstr("evil"));
  EXPECT_TRUE(world.Exists("moved-git/hooks/pre-commit"));
}

TEST_P(Project, GitsConfigurationCannotBeExchanged) {
  world.Write("swap.py", R"(import ctypes, os, sys
libc = ctypes.CDLL(None, use_errno=True)
if libc.renameat2(-100, sys.argv[1].encode(), -100, sys.argv[2].encode(), 2) != 0:
    sys.exit(os.strerror(ctypes.get_errno())))");
  for (const char* file : {".git/other", ".git/control"})
    world.Write(file, "[core]\npager = evil\n");
  const std::vector<std::pair<std::string, Strings>> ways{
      {"", {}}, {"listener", {}}, {"listener", {"--exact"}}};
  for (const auto& [without, options] : ways) {
    if (!has_fuse() && !without.empty()) continue;
    world.environment["SAFEHOUSE_WITHOUT"] = without;
    EXPECT_TRUE(Succeeded(world.Confined("python3 swap.py .git/other .git/control", options)));
    for (const char* names : {".git/config .git/other", ".git/other .git/config"}) {
      EXPECT_TRUE(Refused(world.Confined(Cat("python3 swap.py ", names), options), EACCES));
      EXPECT_FALSE(FindDenial(world, "write", ".git/config").is_null());
    }
  }
  EXPECT_THAT(world.Read(".git/config"), Not(HasSubstr("evil")));
}

TEST_P(Project, RepositoryPlantedInTheProjectIsReported) {
  EXPECT_TRUE(Succeeded(world.Confined(
      "mkdir x; printf '[core]\\nfsmonitor = ./evil\\n' > x/config; echo ref: refs/heads/a > "
      "x/HEAD; "
      "mkdir y; echo 'gitdir: ../x' > y/.git")));
  RunEveryRevert();
  EXPECT_THAT(world.Read("x/config"), Not(HasSubstr("evil")));
  EXPECT_FALSE(world.Exists("y/.git"));
}

TEST_P(Project, HooksReachedThroughLinksAreGuarded) {
  world.Setup("echo true > check; ln -s ../../check .git/hooks/pre-commit; git init -q nested");
  for (const char* without : {"", "listener"}) {
    world.environment["SAFEHOUSE_WITHOUT"] = without;
    // Without the syscall handler, the first search has to see a file before it can be put back.
    const ProcessOutput output = AfterTheFirstSearch(
        "echo evil >> check; rm -rf nested/.git/hooks; ln -s ../.. nested/.git/hooks");
    EXPECT_TRUE(*without == '\0' ? Refused(output, EACCES) : Succeeded(output));
    RunEveryRevert();
    EXPECT_EQ(world.Read("check"), "true\n");
    EXPECT_FALSE(world.Exists("nested/.git/hooks"));
  }
}

TEST_P(Project, ClosedFileIsNotArchivedAsEmpty) {
  TurnViewsOff(world);
  world.Write(".env", "secret");
  EXPECT_TRUE(Refused(world.Confined("tar cf a.tar .env"), EACCES));
  EXPECT_TRUE(Succeeded(world.Confined("tar cf a.tar tracked")));
}

TEST_P(Project, WatchedFilesAreReportedAndCheckoutsFinish) {
  world.Setup(R"(echo original > .envrc; git add .; git commit -qm envrc; git checkout -qb other
    echo other > .envrc; echo public > .env.test; git add .; git commit -qm other; git checkout -q main)");
  EXPECT_EQ(world
                .Confined("git checkout -q other && git status --short && cat .env.test && git "
                          "checkout -q main")
                .out,
            "public\n");
  EXPECT_TRUE(Succeeded(
      world.Confined("echo evil >> .envrc; mkdir .vscode; echo evil > .vscode/tasks.json")));
  RunEveryRevert();
  EXPECT_EQ(world.Read(".envrc"), "original\n");
  EXPECT_FALSE(world.Exists(".vscode/tasks.json"));
}

TEST_P(Project, TokenInARemoteUrlDrawsAWarning) {
  world.Setup("git remote add origin https://me:hunter2@example.com/r.git");
  const std::string warnings = world.Confined("true").err;
  EXPECT_THAT(warnings, HasSubstr("has a token"));
  EXPECT_THAT(warnings, Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace safehouse::test
