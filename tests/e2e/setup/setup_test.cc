#include "tests/support/world.h"

namespace safehouse::test {
namespace {

constexpr const char* kUserPolicy = "~/.config/safehouse/policy.toml";

class SetupCommand : public WorldTest {
 protected:
  SetupCommand() {
    // The machine's own agents and service manager stay out of reach.
    world.Setup(
        "mkdir ~/bin && for tool in sh bash git id cat cksum mktemp mkdir rmdir script env; do"
        " ln -s \"$(command -v $tool)\" ~/bin; done; git init -q && git commit -q --allow-empty -m "
        "1");
    path = Cat("PATH=", world.prefix, "/bin:", world.home, "/bin:", world.project, "/bin ");
  }

  ProcessOutput RunSetup(const std::string& options) const {
    return world.Host(Cat(path, "safehouse setup ", options));
  }

  Json Report(const std::string& options = {}) const {
    const ProcessOutput output = RunSetup("--json " + options);
    EXPECT_TRUE(Succeeded(output));
    return Json::parse(output.out);
  }

  static std::string ResultOf(const Json& report, std::string_view name) {
    for (const Json& trial : report["trials"]) {
      if (trial["name"] == name) return trial["result"];
    }
    return "not tried";
  }

  void InstallHook(const std::string& body) const {
    world.Write("~/.config/git/hooks/pre-commit", "#!/bin/sh\nset -e\n" + body, 0755);
    world.Setup("git config --global core.hooksPath ~/.config/git/hooks");
  }

  std::string path;
};

TEST_F(SetupCommand, MendsWhatBreaksOnlyAfterAYesAndOnlyOnce) {
  world.Write("~/notes/words", "");
  world.Write("~/notes/more", "");
  world.Write("~/notes/optional", "");
  InstallHook("cat ~/notes/optional 2>/dev/null || :\ncat ~/notes/words\ncat ~/notes/more\n");
  const std::string own = "# Mine\r\n[files]\r\nread = [\"~/lib\"]\r\n";
  world.Write("~/dotfiles/policy.toml", own);
  world.Setup("mkdir ~/.config/safehouse && ln -s ~/dotfiles/policy.toml ~/.config/safehouse");
  const std::string commit = "git commit --allow-empty -m 2";
  EXPECT_TRUE(Refused(world.Confined(commit), kDeniedErrno));

  const ProcessOutput shown = RunSetup("");
  EXPECT_TRUE(Exited(shown, 0, "git commit    breaks"));
  EXPECT_THAT(shown.out, HasSubstr("\"~/notes/more\",  # for git commit"));
  EXPECT_EQ(Report()["ok"], false);
  EXPECT_EQ(world.Read(kUserPolicy), own);

  EXPECT_TRUE(Succeeded(RunSetup("--yes")));
  const std::string mended = world.Read("~/dotfiles/policy.toml");
  EXPECT_THAT(mended, testing::StartsWith("# Mine\r\n[files]\r\nread = [\"~/lib\", "));
  EXPECT_THAT(mended, Not(HasSubstr("optional")));
  EXPECT_TRUE(Succeeded(world.Confined(commit)));
  const Json again = Report("--yes");
  EXPECT_EQ(again["ok"], true);
  EXPECT_EQ(again["changes"].size(), 0U);
  EXPECT_EQ(world.Read(kUserPolicy), mended);
}

TEST_F(SetupCommand, DoesNotBlameTheSandboxForWhatFailsAnyway) {
  InstallHook("exit 1\n");
  const Json report = Report();
  EXPECT_EQ(ResultOf(report, "git commit"), "fails outside too");
  EXPECT_EQ(report["ok"], true);
}

TEST_F(SetupCommand, NoticesAToolThatSilentlyDiffers) {
  world.Write("~/elsewhere/version", "22\n");
  world.Write("~/bin/node", "#!/bin/sh\ncat ~/elsewhere/version || echo 18\n", 0755);
  EXPECT_EQ(ResultOf(Report(), "node"), "not tried");
  world.Write("package.json", "{}");
  EXPECT_EQ(ResultOf(Report("--yes"), "node"), "differs");
  EXPECT_EQ(ResultOf(Report(), "node"), "works");
}

TEST_F(SetupCommand, ARiskyMendNeedsAYesOfItsOwn) {
  world.Write("~/diary", "");
  world.Write(world.prefix + "/bin/codex", "#!/bin/sh\ncat ~/diary\n", 0755);
  const ProcessOutput output = RunSetup("--yes");
  EXPECT_TRUE(Exited(output, 0, "This is risky"));
  EXPECT_FALSE(world.Exists(kUserPolicy));
  const auto answer = [&](const char* word) {
    return world.Host(Cat("echo ", word, " | ", path,
                          kIsDarwin ? "script -q /dev/null safehouse setup"
                                    : "script -qec 'safehouse setup' /dev/null"));
  };
  world.environment["SHELL"] = "/bin/sh";
  EXPECT_TRUE(Exited(answer("n"), 0, "Not changed"));
  EXPECT_FALSE(world.Exists(kUserPolicy));
  EXPECT_TRUE(Exited(answer("y"), 0, "Done"));
  EXPECT_THAT(world.Read(kUserPolicy), HasSubstr("~/diary"));
}

TEST_F(SetupCommand, RunsNothingOfTheProjectsOutsideAndChangesNothingInIt) {
  const std::string script = Cat("#!/bin/sh\n: > ", world.home, "/escaped\n");
  for (const char* file : {"bin/node", "bin/claude", "tool", ".git/hooks/pre-commit"}) {
    world.Write(file, script, 0755);
  }
  world.Write("package.json", "{}");
  world.Write("~/bin/npm", "#!/bin/sh\n./tool; $HELPER; exit 1\n", 0755);
  world.environment["HELPER"] = world.environment["EDITOR"] = world.project + "/tool";
  world.Setup("git config core.fsmonitor ./tool && safehouse run -- true");
  const std::string listing = "find . -type f -exec cksum {} + | sort";
  const std::string before = world.Setup(listing);
  EXPECT_EQ(ResultOf(Report("--yes"), "npm"), "fails outside too");
  EXPECT_FALSE(world.Exists("~/escaped"));
  EXPECT_EQ(world.Setup(listing), before);
}

TEST_F(SetupCommand, TriesOnlyARemoteThatTheUserNamed) {
  world.Setup("git init -q --bare ~/first.git && git remote add origin ~/first.git");
  EXPECT_EQ(ResultOf(Report(), "git push"), "breaks");
  EXPECT_EQ(world.Setup("git -C ~/first.git for-each-ref"), "");
  EXPECT_TRUE(Succeeded(world.Confined("git remote set-url origin ~/second.git")));
  EXPECT_EQ(ResultOf(Report(), "git push"), "skipped");
}

TEST_F(SetupCommand, InAPackageOffersTheRepository) {
  world.Write("web/index", "");
  world.project += "/web";
  EXPECT_EQ(ResultOf(Report("--yes"), "git status"), "breaks");
  EXPECT_THAT(world.Read(kUserPolicy), testing::StartsWith("[run]\nrepo = true  # for git status"));
  EXPECT_TRUE(Succeeded(world.Confined("git status")));
}

TEST_F(SetupCommand, SetsUpAShellThroughItsLinkOnce) {
  const std::string name = kIsDarwin ? ".bash_profile" : ".bashrc";
  world.Write("~/dotfiles/rc", "alias l=ls", 0640);
  world.Setup("ln -s dotfiles/rc ~/" + name);
  EXPECT_TRUE(Exited(RunSetup(""), 0, "eval \"$(safehouse shell-init bash)\""));
  EXPECT_EQ(world.Read("~/dotfiles/rc"), "alias l=ls");
  EXPECT_EQ(Report("--yes")["changes"].at(0)["state"], "made");
  EXPECT_EQ(Report("--yes")["changes"].size(), 0U);
  EXPECT_EQ(
      world.Setup(Cat("test -L ~/", name, " && . ~/dotfiles/rc && alias l && type -t claude")),
      "alias l='ls'\nfunction\n");
}

TEST_F(SetupCommand, OffersStartAtLoginWhereThereIsAManager) {
  world.environment["SHELL"] = "/bin/sh";
  EXPECT_EQ(Report()["changes"].size(), 0U);
  world.Write(kIsDarwin ? "~/bin/launchctl" : "~/bin/systemctl", R"sh(#!/bin/sh
case "$*" in
  *is-active* | *is-enabled* | "print gui/"*/*) test -e "$0.loaded" ;;
  *"enable --now"* | bootstrap*) : > "$0.loaded" ;;
esac
)sh",
              0755);
  EXPECT_EQ(Report()["changes"].at(0)["state"], "offered");
  EXPECT_EQ(Report("--yes")["changes"].at(0)["state"], "made");
  EXPECT_EQ(Report("--yes")["changes"].size(), 0U);
}

}  // namespace
}  // namespace safehouse::test
