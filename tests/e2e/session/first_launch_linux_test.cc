#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

// Each test reads its secret at once, before the warden's own search could get there.
class FirstLaunch : public EverySettingTest {
 protected:
  void SetUp() override {
    EverySettingTest::SetUp();
    world.Write("open", "open\n");
    TurnViewsOff(world);
  }

  int CountMounts() const {
    const ProcessOutput output = world.Confined("wc -l < /proc/self/mountinfo");
    EXPECT_TRUE(Succeeded(output));
    return static_cast<int>(ParseInteger(Trim(output.out)).value_or(-1));
  }
};
IN_EVERY_SETTING(FirstLaunch);

constexpr const char* kLargeTree = "mkdir -p $(seq -f 'd%g/e' 1000) d1000/e/f";

TEST_P(FirstLaunch, ClosesASecretDeepInALargeTree) {
  world.Setup(kLargeTree);
  world.Write("d1000/e/f/.env", "secret");
  world.Write("d1000/e/f/tls.key", "-----BEGIN PRIVATE KEY-----\nsecret\n");
  for (const char* launch : {"first", "second"}) {
    const ProcessOutput output =
        world.Safehouse({"cat", "d1000/e/f/.env", "d1000/e/f/tls.key", "open"});
    EXPECT_TRUE(Refused(output, EACCES)) << launch;
    EXPECT_EQ(output.out, "open\n") << launch;
    EXPECT_THAT(output.err, Not(HasSubstr("looking for"))) << "that is for a terminal";
  }
}

TEST_P(FirstLaunch, ALaunchThatSoughtNoSecretsIsNotTheFirst) {
  world.Setup(kLargeTree);
  world.Write("d1000/e/f/.env", "secret");
  const Strings read{"cat", "d1000/e/f/.env"};
  EXPECT_EQ(world.Safehouse({"run", "--enable=project-secrets", "--", read[0], read[1]}).out,
            "secret");
  EXPECT_TRUE(Refused(world.Safehouse(read), EACCES));
}

TEST_P(FirstLaunch, ClosesTheSecretsAndHooksOfAHundredRepositories) {
  world.Setup(
      R"(git init -q one; mkdir one/api; echo secret > one/api/.env; echo true > one/.git/hooks/pre-commit
    for n in $(seq 99); do cp -r one r$n; done)");
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  const ProcessOutput output = world.Confined(
      "for repo in */; do read -r line < $repo/api/.env && echo $line; : >> "
      "$repo/.git/hooks/pre-commit && echo hook; done; "
      "cat open");
  EXPECT_EQ(output.out, "open\n");
  EXPECT_THAT(output.err, HasSubstr("r99//api/.env: Permission denied"));
}

TEST_P(FirstLaunch, EachNestedSecretCostsAFixedNumberOfMounts) {
  const int none = CountMounts();
  world.Setup(
      "mkdir -p $(seq -f 'd%g/e' 600); for folder in d*/e; do echo secret > $folder/.env; done");
  const ProcessOutput output = world.Confined("cat d*/e/.env open 2>&1 | sed 's/.*: //' | uniq -c");
  EXPECT_EQ(output.out, "    600 Permission denied\n      1 open\n");
  // A mask, and a rename guard on each of its two folders.
  EXPECT_LE(CountMounts(), none + 3 * 600 + 10);
}

TEST_P(FirstLaunch, AProjectWithOverAThousandSecretsWorksAndKeepsThemClosed) {
  world.Setup(
      "git init -q .; mkdir d{1..1001}; for folder in d*; do echo secret > $folder/.env; done");
  EXPECT_EQ(world.Confined("cat d*/.env open 2>&1 | sed 's/.*: //' | uniq -c").out,
            "   1001 Permission denied\n      1 open\n");
  EXPECT_TRUE(Succeeded(world.Confined("echo 1 > d1/code && git add -A && git commit -qm all")));
  EXPECT_EQ(world.Setup("git ls-files"), "d1/code\nopen\n");
  EXPECT_TRUE(Refused(world.Confined("mv d1 node_modules"), {EACCES, EBUSY}));
  EXPECT_EQ(CountMounts() < 1000, has_fuse());
}

TEST_P(FirstLaunch, AmongManySecretsACommittedOneIsOpen) {
  world.Setup(
      R"(git init -q .; mkdir d{1..150}; for folder in d*; do echo public > $folder/.env; done
    git add d1 d2; git commit -qm two; echo edited > d2/.env)");
  EXPECT_EQ(world.Confined("grep -l . d*/.env").out, "d1/.env\n");
}

TEST_P(FirstLaunch, ASecretTooDeepToNameIsClosedWithItsFolder) {
  const std::string descend = "name=$(printf %0199d 0); for _ in $(seq 30); do ";
  world.Setup(descend + "mkdir $name; cd $name; done; echo secret > .env");
  world.Write(std::string(199, '0') + "/open", "open\n");
  const std::string read =
      Cat("cat 0*/open; exec python3 -c 'import os\n",
          "for _ in range(30): os.chdir(\"0\" * 199)\n", "print(open(\".env\").read())'");
  for (const char* launch : {"first", "second"}) {
    const ProcessOutput output = world.Confined(read);
    // Without FUSE a closed folder is empty.
    EXPECT_TRUE(Refused(output, has_fuse() ? EACCES : ENOENT)) << launch;
    EXPECT_EQ(output.out, "open\n");
    EXPECT_THAT(world.Safehouse({"denials", "--session", "last"}).out,
                HasSubstr("builtin:unsearchable"));
  }
  EXPECT_EQ(world.Confined(read, {"--enable=project-secrets,git-hooks"}).out, "open\nsecret\n\n");
}

TEST_P(FirstLaunch, AFolderThatCannotBeListedIsClosedByEveryLaunch) {
  if (GetParam() == Setting::kRoot) GTEST_SKIP() << "root can list any folder";
  world.Setup(Cat(kLargeTree, "; echo secret > d1000/e/f/.env; chmod 300 d1000/e/f"));
  for (const char* launch : {"first", "second"}) {
    EXPECT_TRUE(Refused(world.Safehouse({"cat", "d1000/e/f/.env"}), EACCES)) << launch;
    EXPECT_FALSE(FindDenial(world, "read", "d1000/e/f/.env").is_null()) << launch;
  }
}

TEST_P(FirstLaunch, AnothersFolderThatCanOnlyBeEnteredIsClosed) {
  if (GetParam() == Setting::kRoot || getuid() != 0) GTEST_SKIP() << "needs two accounts";
  PutFile(world.Path("theirs/.env"), "secret");
  ASSERT_EQ(chmod(world.Path("theirs").c_str(), 0711), 0);
  EXPECT_EQ(world.Setup("cat theirs/.env"), "secret");
  EXPECT_TRUE(Refused(world.Safehouse({"cat", "theirs/.env"}), EACCES));
}

TEST_P(FirstLaunch, AFifoWithASecretsNameIsRefused) {
  world.Setup("mkfifo .env pipe");
  EXPECT_TRUE(Refused(world.Confined("timeout 60 cat .env"), EACCES));
  EXPECT_FALSE(FindDenial(world, "read", ".env").is_null());
  EXPECT_EQ(world.Confined("echo through > pipe & cat pipe").out, "through\n");
}

TEST_P(FirstLaunch, ClosesASecretDeepInAnotherWorktree) {
  world.Setup(R"(git init -q .; git add .; git commit -qm first
    for n in 1 2 3; do git worktree add -q ~/tree$n; done; cd ~/tree3; )" +
              std::string(kLargeTree));
  world.Write("~/tree3/d1000/e/f/.env", "secret");
  for (const char* launch : {"first", "second"}) {
    const ProcessOutput output =
        world.Safehouse({"cat", "../tree3/d1000/e/f/.env", "../tree3/open"});
    EXPECT_TRUE(Refused(output, EACCES)) << launch;
    EXPECT_EQ(output.out, "open\n") << launch;
  }
}

}  // namespace
}  // namespace safehouse::test
