// The project's git remotes, under the user's own names for them.
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

class Remotes : public OnlineWorld {
 protected:
  bool Reaches(const std::string& server, const std::string& options = {}) const {
    const ProcessOutput verdict =
        world.Host(Cat("safehouse why connect ", server, " --net allowlist ", options));
    EXPECT_THAT(verdict.status, ::testing::AnyOf(0, 1)) << verdict;
    return verdict.status == 0;
  }
  void UseRemote(const std::string& url) const {
    world.Setup(Cat("git init -q; git config remote.origin.url ", url));
  }
};

TEST_F(Remotes, TheUsersInsteadOfIsFollowed) {
  ServeRepository([](const auto&) { return true; });
  UseRemote("work:repo.git");
  const auto list = [&] {
    return world.Confined("GIT_SSL_CAINFO=ca.pem git ls-remote origin", {"--net=allowlist"});
  };
  const std::string rename = " url.https://git.example.test/.insteadOf work:";
  world.Setup("git config" + rename);
  EXPECT_TRUE(Exited(list(), 128, "CONNECT tunnel failed, response 403"))
      << "a session could have set the project's";
  world.Setup(R"(git config --global include.path .gitconfig-work
    git config --global url.https://other.example.test/.insteadOf wor
    git config --global url.ssh://push.example.test:2222/.pushInsteadOf work:
    git config --file ~/.gitconfig-work)" +
              rename);
  EXPECT_THAT(list().out, HasSubstr("refs/heads/main"));
  EXPECT_TRUE(Reaches("push.example.test:2222"));
  EXPECT_FALSE(Reaches("other.example.test")) << "the longest prefix wins";

  world.Setup("git config --global url.https://api.example.test/.insteadOf new:");
  UseRemote("new:repo.git");
  EXPECT_FALSE(Reaches("api.example.test"));
  world.Setup("safehouse policy approve --yes");
  EXPECT_TRUE(Reaches("api.example.test"));
}

TEST_F(Remotes, SettingsThatASessionCouldHaveWrittenRenameNothing) {
  UseRemote("work:repo.git");
  const std::string rename = "printf '[url \"https://git.example.test/\"]\\ninsteadOf = work:\\n'";
  world.Setup(Cat("git config --global include.path $PWD/more; ", rename, " > more"));
  EXPECT_FALSE(Reaches("git.example.test"));
  ASSERT_TRUE(Succeeded(world.Confined(rename + " >> ~/.gitconfig", {"--add-dirs=~/.gitconfig"})));
  EXPECT_FALSE(Reaches("git.example.test"));
  EXPECT_TRUE(Eventually([&] {
    world.Setup("touch ~/.gitconfig");
    return Reaches("git.example.test");
  })) << "the user has saved it since";
}

TEST_F(Remotes, SshAliasesLeadWhereSshSaysTheyDo) {
  REQUIRE_PROGRAM("ssh");
  world.Write("~/.ssh/config.d/a", "Host inc*\n  Hostname=\"%h.example.test\" # why\n", 0600);
  world.Write("~/.ssh/config", Cat("Include ", world.home, R"(/.ssh/config.d/*
Match host nothing
  HostName matched.example.test
Host gh-? !gh-x
  HostName ssh.example.test
  Port 443
Host *
  HostName last.example.test
)"),
              0600);
  for (const std::string alias : {"gh-a", "gh-x", "included"}) {
    UseRemote(Cat("git@", alias, ":repo.git"));
    const std::string real = world.Setup(Cat(
        "ssh -G -F ~/.ssh/config ", alias,
        R"( | awk '$1 == "hostname" { h = $2 } $1 == "port" { p = $2 } END { printf h ":" p }')"));
    EXPECT_TRUE(Reaches(real, "--enable ssh")) << real;
    EXPECT_FALSE(Reaches(real)) << "the session's ssh would not know the alias";
    EXPECT_FALSE(Reaches("matched.example.test:22", "--enable ssh"));
  }
  UseRemote("ssh://git@gh-a:22/repo.git");
  EXPECT_TRUE(Reaches("ssh.example.test:22", "--enable ssh"));
  EXPECT_FALSE(Reaches("ssh.example.test:443", "--enable ssh"));
}

}  // namespace
}  // namespace safehouse::test
