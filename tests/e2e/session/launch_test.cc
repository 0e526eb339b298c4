#include <csignal>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class Launching : public EverySettingTest {};
IN_EVERY_SETTING(Launching);

TEST_P(Launching, ExitsAsTheCommandDoes) {
  EXPECT_EQ(world.Confined("exit 7").status, 7);
  EXPECT_EQ(world.Confined("kill -TERM $$").status, 128 + SIGTERM);
  EXPECT_EQ(world.Safehouse({"run", "--", "no-such-command"}).status, 127);
  world.Write("data", "x");
  EXPECT_EQ(world.Safehouse({"run", "--", "./data"}).status, 126);
  world.Write("bare", "echo ran", 0755);
  const ProcessOutput quiet = world.Safehouse({"./bare"});
  EXPECT_EQ(quiet.out, "ran\n");
  EXPECT_EQ(quiet.err, "");
}

TEST_P(Launching, ArgumentsAndInputArriveByteForByte) {
  const Strings odd{"!", "a \"b\" 'c'", "line\nbreak", "", "\xff\xfe", "--env", "$HOME", "*"};
  Strings arguments{"run", "printf", "%s|"};
  arguments.insert(arguments.end(), odd.begin(), odd.end());
  EXPECT_EQ(world.Safehouse(arguments).out, Join(odd, "|") + "|");
  const std::string binary("\0\1\xff", 3);
  EXPECT_EQ(world.Safehouse({"run", "cat"}, binary).out, binary);
}

TEST_P(Launching, NoHelperHoldsThePipeOrIsTheCommandsChild) {
  // The first launch also starts the daemon.
  EXPECT_EQ(world.Setup("echo \"$(safehouse run -- echo one | cat)\" 3>&1 4>&1"), "one\n");
  const ProcessOutput waited = world.Safehouse(
      {"run", "python3", "-c", "import os\ntry: os.wait()\nexcept OSError: print('none')"});
  EXPECT_EQ(waited.out, "none\n");
}

TEST_P(Launching, OrdinaryPlumbingWorks) {
  world.Write("plumbing.py", R"(
import asyncio, multiprocessing, os, pty, socket, tempfile
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
    async def child():
        return await (await asyncio.create_subprocess_exec("true")).wait()
    assert asyncio.run(child()) == 0
    leader, follower = pty.openpty()
    os.write(follower, b"x")
    assert os.read(leader, 1) == b"x" and os.ttyname(follower)
    for name in ("here.sock", tempfile.mktemp()):
        server = socket.socket(socket.AF_UNIX); server.bind(name); server.listen()
        socket.socket(socket.AF_UNIX).connect(name)
    print("python")
)");
  const ProcessOutput output = world.Host(R"(safehouse run -- bash -ec '
    python3 plumbing.py
    cat <<EOF
here
EOF
    cat <(echo substituted)
    echo named >> /dev/stdout' >> ~/out.txt && cat ~/out.txt)");
  EXPECT_EQ(output.out, "python\nhere\nsubstituted\nnamed\n") << output;
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
}

TEST_P(Launching, TerminalBehavesAsUnwrapped) {
  const ProcessOutput output =
      world.Host("python3 - safehouse run --",
                 Must(ReadFile(SourcePath("tests/e2e/session/terminal_driver.py"))));
  EXPECT_TRUE(Succeeded(output));
}

TEST(LaunchingInOddPlaces, NoCharacterOfANameIsSyntax) {
  const World world(Setting::kUserWithFuse, "a b\"c\\d[1]*é{x,y}");
  world.Write("~/secret", "s");
  world.Write(".netrc", "s");
  world.Write("~/.ssh/id", "s");
  EXPECT_TRUE(Succeeded(world.Confined("echo x > f && git init -q . && git add -A")));
  for (const char* closed : {"cat ~/secret", "cat .netrc"})
    EXPECT_TRUE(Refused(world.Confined(closed), kDeniedErrno));
  EXPECT_TRUE(Refused(world.Confined("cat ~/.ssh/id", {"--add-dirs", "~"}), kDeniedErrno));
  EXPECT_TRUE(Succeeded(world.Safehouse({"profile", "--target", "darwin"})));
}

class LaunchErrors : public WorldTest {
 protected:
  void ExpectRefusal(const Strings& options, const std::string& message) {
    const ProcessOutput output = world.Confined("touch ran", options);
    EXPECT_EQ(output.status, 125) << output;
    EXPECT_THAT(output.err, HasSubstr(message));
    EXPECT_THAT(output.err, HasSubstr("fix:"));
    EXPECT_EQ(output.out, "");
    EXPECT_FALSE(world.Exists("ran"));
  }
};

TEST_F(LaunchErrors, BadFlagsAndPathsRunNothing) {
  ExpectRefusal({"--add-dir", "/usr"}, "did you mean --add-dirs?");
  ExpectRefusal({"--add-dirs", "~/missing"}, "does not exist");
  ExpectRefusal({"--add-dirs-ro", "/usr\n/lib"}, "control character");
  ExpectRefusal({"--enable", "dokcer"}, "docker");
  ExpectRefusal({"--net", "some"}, "open, allowlist or off");
  ExpectRefusal({"--env", "--env-pass", "A"}, "excludes");
  ExpectRefusal({"--policy", "missing.toml"}, "missing.toml");
  EXPECT_TRUE(Succeeded(world.Confined("touch ran")));
}

TEST_F(LaunchErrors, BadPoliciesNameFileAndLine) {
  world.Write("half.toml", "[files]\nread = [\"~/a\",\n");
  ExpectRefusal({"--policy", "half.toml"}, "half.toml:");
  world.Write("~/.config/safehouse/policy.toml", "\n[files]\ndenny = []\n");
  ExpectRefusal({}, "policy.toml:3");
}

TEST_F(LaunchErrors, MissingHelpersRunNothing) {
  world.Setup("mv ../../prefix/bin/safehoused ~/daemon");
  ExpectRefusal({}, "safehoused");
  world.Setup(
      "mv ~/daemon ../../prefix/bin/safehoused; rm ../../prefix/libexec/*/safehouse-warden");
  ExpectRefusal({}, "safehouse-warden");
}

TEST_F(LaunchErrors, HomeAndRootAreWorkdirsOnlyByName) {
  world.Write("~/.ssh/id", "key");
  for (const char* place : {"~", "/", "~/.ssh"}) {
    const ProcessOutput output = world.Host(Cat("cd ", place, " && safehouse run -- true"));
    EXPECT_EQ(output.status, 125) << place;
    EXPECT_THAT(output.err, HasSubstr("--workdir"));
  }
  const ProcessOutput named = world.Host("cd ~ && safehouse run --workdir ~ -- touch note");
  EXPECT_TRUE(Succeeded(named));
  EXPECT_THAT(named.err, HasSubstr("start-up files"));
}

TEST_F(LaunchErrors, NestedRunIsRefusedUnlessItAsks) {
  world.Write("~/secret", "s");
  const ProcessOutput nested = world.Confined("safehouse run -- true");
  EXPECT_EQ(nested.status, 125);
  EXPECT_THAT(nested.err, HasSubstr("already inside"));
  EXPECT_EQ(world.Confined("safehouse run --nested-ok -- echo ok").out, "ok\n");
  // Claiming to be inside does not lift the confinement.
  EXPECT_TRUE(Refused(world.Host("SAFEHOUSE_SESSION=1 safehouse run --nested-ok -- cat ~/secret"),
                      kDeniedErrno));
}

}  // namespace
}  // namespace safehouse::test
