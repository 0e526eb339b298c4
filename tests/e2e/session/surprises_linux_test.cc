// Where a tool would quietly do something else than outside, it works or the user is told.
#include <map>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class Surprises : public EverySettingTest {
 protected:
  // A copy of cat under another name, since notices and marks go by a program's name.
  void InstallCatAs(const std::string& name) const {
    world.Setup(Cat("cp /bin/cat ", world.prefix, "/bin/", name));
  }
  // The warden writes to the terminal.
  ProcessOutput OnTerminal(const std::string& command) const {
    return world.Host(Cat("echo exit | script -qec '", command, "' /dev/null"));
  }
};
IN_EVERY_SETTING(Surprises);

TEST_P(Surprises, SshWithoutItsSettingsAndABlindLsofAreToldAtOnce) {
  world.Write("~/.ssh/config", "Host forge\n");
  InstallCatAs("ssh");
  InstallCatAs("lsof");
  const std::string told = "ssh runs without your host aliases";
  EXPECT_TRUE(Exited(OnTerminal("safehouse run -- ssh ~/.ssh/config"), 1, told));
  EXPECT_THAT(OnTerminal("safehouse run -- cat ~/.ssh/config").out, Not(HasSubstr(told)));
  EXPECT_TRUE(Exited(OnTerminal("safehouse run -- lsof /dev/null"), 0, "sees only the processes"));
}

TEST_P(Surprises, LsofFindsTheOwnerOfAPortOnlyWithProcessControl) {
  world.Write("hold.py", R"(import os, socket, subprocess, sys
server = socket.create_server(("127.0.0.1", 0))
os.environ["PORT"] = f":{server.getsockname()[1]}"
found = subprocess.run(sys.argv[1], shell=True, stdout=subprocess.PIPE)
print(found.returncode, found.stdout == b"%d\n" % os.getpid(), end="")
)");
  const std::string with = "safehouse run --enable process-control ";
  for (const auto& [command, result] : std::map<std::string, std::string>{
           {with + "lsof -ti $PORT", "0 True"},
           {with + "bash -lc \"lsof -ti $PORT\"", "0 True"},
           {with + "lsof -ti $PORT -i :1", world.Setup("python3 hold.py 'lsof -ti $PORT -i :1'")},
           {with + "lsof -ti $PORT -a -c python3", "1 False"},
           {with + "sh -c \"unset SAFEHOUSE_DENIALS; lsof -ti $PORT\"", "1 False"},
           {with + "--net off lsof -ti $PORT", "1 False"},
           {"safehouse run lsof -ti $PORT", "1 False"}}) {
    EXPECT_EQ(world.Host(Cat("python3 hold.py '", command, "'")).out, result) << command;
  }
  EXPECT_TRUE(Exited(OnTerminal("safehouse run lsof -i :1"), 1, "allow feature process-control"));
}

TEST_P(Surprises, ABareShellSaysThatItLacksTheUsersAliases) {
  world.Write("~/.bashrc", "alias l=ls\n");
  EXPECT_TRUE(Exited(OnTerminal("safehouse run -- bash"), 0, "--enable shell-init"));
  for (const char* run : {"safehouse run --enable shell-init bash", "safehouse run bash -c :"}) {
    EXPECT_THAT(OnTerminal(run).out, Not(HasSubstr("none of your aliases"))) << run;
  }
}

TEST_P(Surprises, AFileThatTheLastSessionLeftInTmpIsExplained) {
  ASSERT_TRUE(Succeeded(world.Confined("echo 1 >/tmp/surprise-notes")));
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
  EXPECT_TRUE(Refused(world.Confined("cat /tmp/surprise-notes /tmp/surprise-typo"), ENOENT));
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] != "running"; }));
  EXPECT_EQ(FindDenial(world, "read", "/tmp/surprise-notes")["feature"], "host-tmp");
  EXPECT_TRUE(FindDenial(world, "read", "/tmp/surprise-typo").is_null());
}

TEST_P(Surprises, OneFixOpensAProjectBesideThisOneButNotItsSecrets) {
  world.Write("~/work/app/code", "");
  world.Write("~/work/ui/src/index.js", "index\n");
  world.Write("~/work/ui/.env", "KEY=hunter2\n");
  world.Write("~/work/ui/tls.key", "-----BEGIN PRIVATE KEY-----\nhunter2\n");
  world.project = world.Path("~/work/app");
  EXPECT_TRUE(Refused(world.Confined("cat ../ui/src/index.js"), EACCES));
  EXPECT_THAT(FindDenial(world, "read", "~/work/ui/src/index.js")["fix"].get<std::string>(),
              HasSubstr("allow read ~/work/ui/ "));
  if (!has_fuse()) return;
  const ProcessOutput output =
      world.Host(Interleaved("pause; cat ../ui/{src/index.js,.env,tls.key}",
                             "safehouse allow read ~/work/ui/ --session $SESSION >/dev/null"));
  EXPECT_TRUE(Refused(output, EACCES));
  EXPECT_EQ(output.out, "index\nKEY=redacted-by-safehouse\n");
}

TEST_P(Surprises, AToolsPrivateFolderHidesNeitherItsSettingsNorTheFolderAbove) {
  InstallCatAs("nvim");
  EXPECT_TRUE(Succeeded(world.Confined("mkdir ~/.cache/pip")));
  EXPECT_TRUE(world.Exists("~/.cache/pip"));
  world.Write("~/.nuget/NuGet/NuGet.Config", R"(<add key="ClearTextPassword" value="hunter2"/>)");
  EXPECT_EQ(world.Confined("cat ~/.nuget/NuGet/NuGet.Config").out,
            "<add key=\"ClearTextPassword\" value=\"redacted\"/>\n");
}

TEST_P(Surprises, FoldersThatAToolExpectsAreMadeButCannotBeChanged) {
  InstallCatAs("fish");
  ASSERT_TRUE(Succeeded(world.Confined("true")));
  for (const char* change : {"rmdir ~/.config/fish/conf.d", "ln -s $PWD ~/.config/fish/conf.d/x"}) {
    EXPECT_TRUE(Refused(world.Confined(change), {EACCES, ENOENT})) << change;
  }
  EXPECT_EQ(world.Setup("find ~/.config/fish/conf.d -printf %y"), "d");
}

TEST_P(Surprises, ALinkAboveTheProjectLeadsOnlyToItsLike) {
  world.Write("~/Documents/tax", "private");
  world.Write("~/dotfiles/.editorconfig", "style");
  world.Setup(R"(mkdir -p ~/src/clone/{pkg,.claude/skills}; cd ~/src
    ln -s ~/dotfiles/.editorconfig .; ln -s ~/Documents clone/.editorconfig
    ln -s ~/Documents/tax clone/CLAUDE.md; ln -s ~/Documents clone/.claude/skills/one)");
  world.project = world.Path("~/src/clone/pkg");
  const ProcessOutput output =
      world.Confined("cat ~/src/.editorconfig ~/Documents/tax", {"--enable", "claude-code"});
  EXPECT_TRUE(Refused(output, EACCES));
  EXPECT_EQ(output.out, "style");
}

TEST_P(Surprises, SettingsThatOnlySoundLikeSecretsStayWhole) {
  const std::string settings = "[color \"status\"]\n\theader = yellow\n[alias]\n\tpin = tag\n";
  const std::string keys = "toggle_key = 'Ctrl-F12'\nsecret_key = 'OPENAI_API_KEY_2'\n";
  world.Write("~/included", settings);
  world.Write("~/.config/nvim/lua/keys.lua", keys);
  world.Write("~/.config/nvim/lua/ai.lua", "api_key = 'Xk29-vLq8-Zr41'\n");
  world.Setup("git config --global include.path ~/included");
  const ProcessOutput output = world.Confined("cat ~/included ~/.config/nvim/lua/{keys,ai}.lua");
  EXPECT_TRUE(Exited(output, 1, "a file in ~/.config/nvim holds a secret"));
  EXPECT_EQ(output.out, settings + keys);
}

TEST_P(Surprises, AProbeIsRoutineOnlyForTheProgramThatIsKnownToMakeIt) {
  world.Write("~/private", "");
  world.Write("~/quiet.toml", "files.quiet = [{ path = '~/private', for = ['prober'] }]");
  InstallCatAs("prober");
  for (const std::string program : {"prober", "cat"}) {
    EXPECT_TRUE(Refused(
        world.Confined(program + " ~/private", {"--policy", world.Path("~/quiet.toml")}), EACCES));
    EXPECT_EQ(FindDenial(world, "read", "~/private")["quiet"], program == "prober");
  }
}

TEST_P(Surprises, WorkInAnEarlierCopyIsPointedOut) {
  world.Write("~/.config/safehouse/policy.toml", "run.copy = true\n");
  EXPECT_TRUE(Exited(world.Confined("echo work >file"), 0, "works on a new copy"));
  EXPECT_THAT(world.Safehouse({"changes", "diff"}).err, Not(HasSubstr("holds work")));
  ASSERT_TRUE(Succeeded(world.Confined("true")));
  EXPECT_TRUE(Exited(world.Safehouse({"changes", "apply", "--yes"}), 0, "holds work"));
}

}  // namespace
}  // namespace safehouse::test
