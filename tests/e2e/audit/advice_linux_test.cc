#include <filesystem>

#include "lib/base/random.h"
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

void AwaitEveryEnd(const World& world) {
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
}

std::vector<Json> Listed(const World& world) {
  AwaitEveryEnd(world);
  return world.Query({"denials", "--session", "last"});
}

class Advice : public EverySettingTest {
 protected:
  // `work` is refused, and passes after the first fix on offer, pasted in another folder.
  Json ExpectOneStep(const std::string& work, int refusal = EACCES) {
    EXPECT_TRUE(Refused(world.Confined(work), refusal));
    Json first = Listed(world).at(0);
    EXPECT_EQ(first["fix_command"], first["fix"]);
    EXPECT_TRUE(Succeeded(world.Host("cd /; " + first["fix_command"].get<std::string>())));
    EXPECT_TRUE(Succeeded(world.Confined(work))) << first;
    EXPECT_THAT(Listed(world), testing::IsEmpty());
    return first;
  }
};
IN_EVERY_SETTING(Advice);

TEST_P(Advice, NamesTheFeatureAndItsCost) {
  world.Write("~/.kube/config", "token");
  world.Write(".safehouse.toml", "# Ours\r\n[files]\r\ndeny = [\"./private\"]\r\n");
  const Json why = world.Query({"why", "read", "~/.kube/config"}).at(0);
  const Json denial = ExpectOneStep("cat ~/.kube/config");
  for (const Json& advice : {why, denial}) {
    EXPECT_EQ(advice["feature"], "kubectl");
    EXPECT_EQ(advice["fix_options"], Json({"--enable", "kubectl"}));
    EXPECT_THAT(advice["cost"], HasSubstr("cluster"));
  }
  EXPECT_EQ(world.Read(".safehouse.toml"),
            "# Ours\r\nenable = [\"kubectl\"]\r\n[files]\r\ndeny = [\"./private\"]\r\n");
}

TEST_P(Advice, OneFixOpensAToolsOwnFolder) {
  world.Write("~/.config/other/settings", "x");
  world.Write("~/.cache/oldtool/h/1", "x");
  for (const std::string folder : {"~/.cache/newtool", "~/.config/newtool", "~/.newtool"}) {
    ExpectOneStep(Cat("python3 -c 'import os, sys; os.makedirs(sys.argv[1], exist_ok=True)' ",
                      folder, "/tmp && mktemp ", folder, "/tmp/XXXXXXXX"));
  }
  ExpectOneStep("cat ~/.cache/oldtool/h/1 && mktemp ~/.cache/oldtool/XXXXXXXX");
  world.Write("~/.oldtool/state", "x");
  ExpectOneStep("cat ~/.oldtool/state; echo y > ~/.oldtool/state");
  EXPECT_TRUE(Refused(world.Confined("cat ~/.config/other/settings"), EACCES));
}

TEST_P(Advice, TheHostsTemporaryFileIsLogged) {
  const std::string file = Cat("/tmp/safehouse-advice-", RandomHex(8));
  world.Setup("echo crash > " + file);
  EXPECT_TRUE(Succeeded(world.Confined(Cat("touch ", file, "; cat ", file))));
  EXPECT_THAT(Listed(world), testing::IsEmpty());
  EXPECT_EQ(ExpectOneStep("cat " + file, ENOENT)["feature"], "host-tmp");
  std::filesystem::remove(file);
}

TEST_P(Advice, TheHostsSocketInTmpIsLogged) {
  const std::string socket = Cat("/tmp/safehouse-advice-", RandomHex(8));
  world.Write("ask.py",
              Cat("import socket; socket.socket(socket.AF_UNIX).connect('", socket, "')"));
  world.Write(
      "serve.py",
      Cat("import os, socket, subprocess, sys\n", "s = socket.socket(socket.AF_UNIX); s.bind('",
          socket, "'); s.listen()\n", "status = subprocess.call(sys.argv[1:]); os.unlink('", socket,
          "')\n", "sys.exit(status)"));
  const std::string work = "python3 serve.py safehouse run -- python3 ask.py";
  EXPECT_TRUE(Refused(world.Host(work), ENOENT));
  const Json denial = Listed(world).at(0);
  EXPECT_EQ(denial["target"], socket);
  world.Setup(denial["fix_command"]);
  EXPECT_TRUE(Succeeded(world.Host(work)));
}

TEST_P(Advice, ARefusedAccessCallIsListed) {
  world.Write("~/notes/file", "x");
  const std::string work = "python3 -c \"import os; print(os.access('../notes/file', os.R_OK))\"";
  EXPECT_EQ(world.Setup(work), "True\n");
  EXPECT_EQ(world.Confined(work).out, "False\n");
  EXPECT_EQ(Listed(world).at(0)["target"], world.Path("~/notes/file"));
}

TEST_P(Advice, APersonsEditIsNotBlamedOnTheSession) {
  world.Write(".vscode/settings.json", "{}");
  world.Write("a/.vscode/settings.json", "{}");
  // Once a new secret has its mask, the warden has seen all that came before it.
  ASSERT_TRUE(Succeeded(world.Host(
      Interleaved("pause; eventually grep -q /.env /proc/self/mountinfo\n"
                  "mkdir -p b/new; echo 1 > b/new/tasks.json; mv b/new b/.vscode\n"
                  "echo 2 3< a/.vscode/settings.json > /proc/self/fd/3",
                  "echo '{\"mine\": 1}' > .vscode/settings.json; echo A=secret > .env"))));
  const auto targets = Mapped(Listed(world), [](const Json& change) { return change["target"]; });
  EXPECT_THAT(targets, testing::UnorderedElementsAre(world.Path("a/.vscode/settings.json"),
                                                     world.Path("b/.vscode/tasks.json")));
  const Json own = FindDenial(world, "write", ".vscode/settings.json");
  EXPECT_EQ(own["process"], "outside the session");
  EXPECT_EQ(own["fix"], "");
}

using Sessions = WorldTest;

TEST_F(Sessions, RepoIsTheOneFixInAPackage) {
  world.Write("packages/lib/index.js", "lib");
  world.Setup("git init -q .; mkdir packages/app");
  const std::string work = " -- sh -c 'git status; cat ../../.git/config ../lib/index.js'";
  EXPECT_TRUE(Refused(world.Host("cd packages/app; safehouse run" + work), EACCES));
  const std::vector<Json> denials = Listed(world);
  EXPECT_GE(denials.size(), 2);
  for (const Json& denial : denials) EXPECT_EQ(denial["fix_options"], Json({"--repo"})) << denial;
  EXPECT_TRUE(Succeeded(world.Host("cd packages/app; safehouse run --repo" + work)));
}

TEST_F(Sessions, LastIsThisProjects) {
  world.Write("~/notes", "x");
  world.Setup("git init -q .; mkdir sub ~/second ~/third");
  const std::string ours(Trim(world.Confined("echo $SAFEHOUSE_SESSION; cat ~/notes").out));
  const std::string latest =
      world.Setup("cd ~/second; safehouse run -- printenv SAFEHOUSE_SESSION");
  for (const char* command : {"sessions show", "denials --session last", "policy suggest",
                              "audit export --session last", "sessions stop last"}) {
    EXPECT_THAT(world.Setup(Cat("cd sub; safehouse ", command)), HasSubstr(ours)) << command;
  }
  world.Setup("safehouse allow read ~/notes --session last --save project");
  EXPECT_TRUE(world.Exists(".safehouse.toml"));
  EXPECT_FALSE(world.Exists("~/second/.safehouse.toml"));
  EXPECT_THAT(world.Setup("cd ~/third; safehouse sessions show"), HasSubstr(Trim(latest)));
}

TEST_F(Sessions, SuggestProposesAFeatureAndLeavesItsSecretClosed) {
  world.Write("~/.kube/config", "token");
  EXPECT_TRUE(Refused(world.Confined("cat ~/.kube/config"), EACCES));
  AwaitEveryEnd(world);
  EXPECT_EQ(world.Query({"policy", "suggest"}).at(0)["features"].at(0)["name"], "kubectl");
  world.Setup("safehouse policy suggest > ~/draft.toml; sed 's/# \"/\"/' ~/draft.toml > ~/on.toml");
  EXPECT_TRUE(Refused(world.Confined("cat ~/.kube/config", {"--policy", "~/draft.toml"}), EACCES));
  EXPECT_TRUE(Succeeded(world.Confined("cat ~/.kube/config", {"--policy", "~/on.toml"})));
}

// The agent stops itself, as on Ctrl-Z, and its denials come after `fg`.
TEST_F(Sessions, TheClosingLineShowsAfterFgAndAgreesWithTheTable) {
  for (const char* file : {"~/a", "~/b", "~/.bashrc"}) world.Write(file, "");
  world.Write("~/bin/claude", "#!/bin/sh\nkill -STOP $$; cat ~/a ~/a ~/b ~/.bashrc\n", 0755);
  const ProcessOutput shell = world.Host(
      "PATH=~/bin:$PATH python3 -c \"import pty; pty.spawn(['bash', '--norc', '-i'])\"",
      Cat("eval \"$(safehouse shell-init bash)\"\nclaude ", std::string(500, 'x'), "\nfg\nexit\n"));
  EXPECT_THAT(shell.out, HasSubstr("safehouse: 2 denials; see")) << shell;
  const std::string table = world.Setup("safehouse sessions");
  EXPECT_THAT(table, testing::ContainsRegex(" 2 +~/project"));
  EXPECT_LT(table.size(), 300);
}

}  // namespace
}  // namespace safehouse::test
