// --repo, the [run] defaults, and the folders that an agent's own options name.
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

constexpr const char* kOwnPolicy = "~/.config/safehouse/policy.toml";

class Monorepo : public WorldTest {
 protected:
  Monorepo() {
    for (const char* file : {"web/index", "web/data/list", "api/main"}) world.Write(file, "text\n");
    world.Setup("git init -q && git add -A && git commit -qm First");
    world.project += "/web";
  }

  std::string Workdir(const std::string& options = {}) const {
    EXPECT_TRUE(Succeeded(world.Host(Cat("safehouse run ", options, " -- true"))));
    return world.Query({"sessions"}).back()["workdir"];
  }

  const std::string repository = world.Path("~/project");
};

TEST_F(Monorepo, RepoOpensGitAndSiblingsAndStillStartsHere) {
  EXPECT_TRUE(Refused(world.Confined("cat ../api/main"), kDeniedErrno));
  const ProcessOutput output =
      world.Confined("echo more >> ../api/main && git commit -qam Second && pwd -P", {"--repo"});
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(output.out, world.project + "\n");
  EXPECT_TRUE(Exited(world.Safehouse({"why", "write", "../api/main"}), 1));
  EXPECT_TRUE(Succeeded(world.Safehouse({"why", "--repo", "write", "../api/main"})));
  EXPECT_EQ(Workdir("--repo --workdir data"), world.project + "/data");
}

TEST_F(Monorepo, WorktreesAndSubmodulesAreTheirOwnRoots) {
  world.Setup(
      "cd .. && git worktree add -q ~/tree && git clone -q . ~/lib &&"
      "git -c protocol.file.allow=always submodule -q add ~/lib lib");
  for (const char* root : {"~/tree", "~/project/lib"}) {
    world.project = world.Path(root) + "/web";
    EXPECT_EQ(Workdir("--repo"), world.Path(root));
    EXPECT_TRUE(Succeeded(world.Confined("git log -1", {"--repo"})));
  }
}

TEST_F(Monorepo, ARepositoryThatHoldsHomeIsNoProject) {
  world.Setup("git init -q ~ && mkdir ~/notes");
  world.project = world.Path("~/notes");
  EXPECT_EQ(Workdir("--repo"), world.project);
}

TEST_F(Monorepo, ARepositoryThatASessionMadeWidensNothing) {
  world.Setup("mkdir -p ~/src/notes && cd ~/src && safehouse run -- git init -q");
  world.Setup("while [ -n \"$(safehouse sessions --running --json)\" ]; do sleep 0.02; done");
  world.project = world.Path("~/src/notes");
  EXPECT_TRUE(Exited(world.Confined("true", {"--repo"}), 125, "a session may have made"));
  world.Write(kOwnPolicy, "run.repo = true\n");
  EXPECT_TRUE(Exited(world.Confined("true"), 0, "`repo = true` was not followed"));
  EXPECT_EQ(Workdir(), world.project);
  world.Setup("touch ~/src/.git/description");
  EXPECT_EQ(Workdir(), world.Path("~/src"));
}

TEST_F(Monorepo, ARepositoryThatASessionMadeShedsNoPolicy) {
  world.Write("../.safehouse.toml", "files.deny = ['./web/data']\n");
  EXPECT_TRUE(Succeeded(world.Confined("git init -q", {"--repo"})));
  EXPECT_TRUE(Exited(world.Confined("true", {"--repo"}), 125, "a session may have made"));
}

TEST_F(Monorepo, ThePackagesOwnRestrictionsHold) {
  EXPECT_TRUE(Succeeded(world.Confined("cat data/list", {"--repo"})));
  world.Write(".safehouse.toml", "files.deny = ['./data']\n");
  EXPECT_TRUE(
      Refused(world.Confined("cat ../api/main && cat data/list", {"--repo"}), kDeniedErrno));
  world.Setup("rm .safehouse.toml");
  EXPECT_TRUE(Refused(world.Confined("cat data/list", {"--repo"}), kDeniedErrno));

  world.Write(".safehouse.toml", "network.mode = 'off'\n");
  EXPECT_TRUE(Exited(world.Confined("true", {"--repo"}), 125, "limits the network"));
  world.Write(kOwnPolicy, "run.repo = true\n");
  EXPECT_EQ(Workdir(), world.project);
}

TEST_F(Monorepo, TheDefaultYieldsToTheFlag) {
  world.Write(kOwnPolicy, "run.repo = true\n");
  EXPECT_EQ(Workdir(), repository);
  EXPECT_EQ(Workdir("--no-repo"), world.project);
  EXPECT_EQ(Workdir("--no-repo --repo"), repository);
}

TEST_F(Monorepo, TheRootsOwnDefaultWaitsForApproval) {
  world.Write("../.safehouse.toml", "[run]\nrepo = true\n");
  EXPECT_EQ(Workdir(), world.project);
  world.Setup("safehouse policy approve --yes ..");
  EXPECT_EQ(Workdir(), repository);
}

class Defaults : public WorldTest {
 protected:
  void StoreSecret() const {
    world.Setup(
        "echo value-of-it | safehouse secret set ci --store file --env CI_KEY --host ci.test");
  }
};

TEST_F(Defaults, BringACopy) {
  world.Write(kOwnPolicy, "run.copy = true\n");
  EXPECT_TRUE(Succeeded(world.Confined("echo one > first")));
  EXPECT_TRUE(Succeeded(world.Confined("echo two > second", {"--no-copy"})));
  EXPECT_FALSE(world.Exists("first"));
  EXPECT_TRUE(world.Exists("second"));
  EXPECT_THAT(world.Setup("safehouse changes diff"), HasSubstr("+one"));
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--workdir="})));
}

TEST_F(Defaults, BringASecretButNotToAnMcpServer) {
  StoreSecret();
  world.Write(kOwnPolicy, "run.secrets = ['ci']\n");
  world.Write("~/.config/safehouse/mcp/cursor/tool.toml", "");
  const std::string script = "echo ${CI_KEY:+set}";
  EXPECT_EQ(world.Confined(script).out, "set\n");
  EXPECT_EQ(world.Confined(script, {"--no-secrets"}).out, "\n");
  EXPECT_EQ(world.Confined(script, {"--net=off"}).out, "\n");
  EXPECT_EQ(
      world.Confined(script, {"--policy", world.Path("~/.config/safehouse/mcp/cursor/tool.toml")})
          .out,
      "\n");
}

TEST_F(Defaults, AreBoundByACeiling) {
  StoreSecret();
  world.Write(kOwnPolicy, "run.secrets = ['ci']\n");
  world.Write("~/set/team.toml", "name = 'acme'\nversion = 1\nlocked.network.allow = ['a.test']\n");
  world.Setup(
      "cd ~ && safehouse team keygen key --no-passphrase && safehouse team sign set --key key &&"
      "safehouse team join ~/set --key key.pub");
  const ProcessOutput by_flag = world.Confined("true", {"--no-secrets", "--secret=ci"});
  EXPECT_TRUE(Exited(by_flag, 125, "acme"));
  EXPECT_TRUE(Exited(world.Confined("true"), 125, by_flag.err));
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--no-secrets"})));
}

TEST_F(Defaults, AnAgentsOwnFolderOptionIsGranted) {
  for (const char* name : {"claude", "other"}) {
    world.Write(Cat(world.prefix, "/bin/", name), "#!/bin/sh\ntouch ~/a:1/new ~/b/new\n", 0755);
  }
  world.Setup("mkdir ~/a:1 ~/b");
  for (const char* line :
       {"claude --add-dir ~/a:1 ../b -p hi", "claude --add-dir=../a:1 --add-dir ~/b hi"}) {
    EXPECT_TRUE(Succeeded(world.Host(Cat("safehouse run -- ", line)))) << line;
  }
  for (const char* line : {"claude --add-dir ~/a:1 hi ~/b", "claude -- --add-dir ~/a:1 ~/b",
                           "other --add-dir ~/a:1 ~/b"}) {
    EXPECT_TRUE(Refused(world.Host(Cat("safehouse run -- ", line)), kDeniedErrno)) << line;
  }
}

}  // namespace
}  // namespace safehouse::test
