#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class OwnSetup : public EverySettingTest {
 protected:
  void SetUp() override {
    EverySettingTest::SetUp();
    world.Write("~/bin/claude", "#!/bin/bash\neval \"$1\"\n", 0755);
    world.Write("~/dotfiles/private", "private");
    world.Write("~/dotfiles/.claude/settings.json", "{}\n");
    world.Write("~/dotfiles/.claude/skills/one/SKILL.md", "one\n");
  }

  ProcessOutput Claude(const std::string& script) const {
    return world.Safehouse({world.Path("~/bin/claude"), script});
  }
  void LinkSettings() const {
    world.Setup("mkdir ~/.claude; ln -s ../dotfiles/.claude/{settings.json,skills} ~/.claude");
  }
};
IN_EVERY_SETTING(OwnSetup);

TEST_P(OwnSetup, LinkedSettingsAreReadSavedAndWatched) {
  LinkSettings();
  world.Write("~/dotfiles/.claude/settings.json.tmpl", "template");
  world.Write("~/dotfiles/.claude/skills/one/.env", "TOKEN=abc");
  world.Setup("ln -s ../.ssh ~/.claude/keys; ln -s .. ~/.claude/home");
  world.Write("~/.ssh/id", "key");
  const ProcessOutput output = Claude(
      Cat("set -e; cd ~/.claude; cat settings.json skills/one/SKILL.md; echo two > skills/two.md; ",
          IsRefused("cat ~/dotfiles/private", EACCES), "; ",
          IsRefused("cat ~/dotfiles/.claude/settings.json.tmpl", EACCES), "; ",
          IsRefused("cat skills/one/.env", EACCES), "; ", IsRefused("cat keys/id", EACCES), "; ",
          has_fuse() ? "f=$(realpath settings.json); echo '[]' > $f.tmp.1.a; mv $f.tmp.1.a $f"
                     : "echo '[]' > settings.json"));
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(output.out, "{}\none\n");
  EXPECT_EQ(world.Read("~/dotfiles/.claude/settings.json"), "[]\n");
  for (const char* changed : {"settings.json", "skills/two.md"}) {
    EXPECT_TRUE(Eventually([&] {
      return !FindDenial(world, "write", Cat("~/dotfiles/.claude/", changed)).is_null();
    })) << changed;
  }
  // The same link is followed whoever made it last.
  EXPECT_TRUE(
      Succeeded(Claude("ln -sf ../dotfiles/.claude/settings.json ~/.claude/settings.json")));
  EXPECT_EQ(Claude("cat ~/.claude/settings.json").out, "[]\n");
}

TEST_P(OwnSetup, ALinkThatASessionMadeOrMovedIsNotFollowed) {
  world.Setup("mkdir -p ~/.claude/projects/p; ln -s ~/dotfiles/.claude ~/.claude/projects/p/moved");
  ASSERT_TRUE(Succeeded(
      Claude("cd ~/.claude; ln -s ../dotfiles/private settings.json && mv projects/p commands")));
  for (const char* link : {"~/.claude/settings.json", "~/.claude/commands/moved"}) {
    const ProcessOutput later =
        Claude("cat ~/.claude/settings.json ~/.claude/commands/moved/settings.json");
    EXPECT_TRUE(Refused(later, EACCES));
    EXPECT_EQ(later.out, "");
    EXPECT_THAT(later.err, HasSubstr(Cat("not following the link ", link, ": a session could")));
  }
  // The fix that it gives works once the last session's warden has gone.
  EXPECT_TRUE(Eventually([&] {
    world.Setup(R"(for p in /proc/[0-9]*; do
        while [ $p/exe -ef ~/../prefix/libexec/safehouse/safehouse-warden ]; do sleep 0.01; done
      done; touch -h ~/.claude/settings.json)");
    return Claude("cat ~/.claude/settings.json").out == "private";
  }));
}

TEST_P(OwnSetup, GitFindsWhatItsSettingsName) {
  world.Write("~/company/gitconfig",
              "[user]\nemail = me@corp.test\n[core]\nhooksPath = ~/company/hooks\n");
  world.Write("~/company/plans", "private");
  world.Write("~/company/check", "#!/bin/sh\necho the hook says no >&2; exit 1\n", 0755);
  world.Write("~/dotfiles/git/config",
              "[includeIf \"gitdir:~/project/\"]\npath = ../../company/gitconfig\n"
              "[core]\nexcludesFile = ~/dotfiles/ignored\nattributesFile = ~/.aws/credentials\n");
  world.Write("~/dotfiles/ignored", "*.swp\n");
  world.Write("~/.aws/credentials", "key");
  world.Setup(
      R"(git init -q; mkdir -p ~/.config/git ~/company/hooks; git config --global --unset user.email
    ln -s ../check ~/company/hooks/pre-commit; ln -s ../../dotfiles/git/config ~/.config/git)");
  for (int launch = 0; launch < 2; ++launch) {
    const ProcessOutput output = world.Confined(
        Cat("set -e; git config user.email; git check-ignore a.swp; ",
            IsRefused("cat ~/company/plans", EACCES), "; ",
            IsRefused("cat ~/.aws/credentials", EACCES), "; git commit --allow-empty -m x"));
    EXPECT_TRUE(Exited(output, 1, "the hook says no"));
    EXPECT_EQ(output.out, "me@corp.test\na.swp\n");
  }
}

TEST_P(OwnSetup, ASettingOpensNoSecretAndNothingBroad) {
  world.Write("~/keys/client.pem", "-----BEGIN PRIVATE KEY-----\nabc\n");
  world.Write("~/company/gitconfig", "[github]\ntoken = ghp_0123456789abcdef\n");
  world.Setup(R"(git config --global http.sslCAInfo ~/keys/client.pem
    git config --global core.hooksPath ~; git config --global include.path ~/company/gitconfig)");
  const ProcessOutput output =
      world.Confined(Cat("set -e; ", IsRefused("cat ~/keys/client.pem", EACCES), "; ",
                         IsRefused("cat ~/dotfiles/private", EACCES), "; cat ~/company/gitconfig"));
  EXPECT_TRUE(Exited(output, 0, "names ~/keys/client.pem, which stays closed: it holds a secret"));
  EXPECT_THAT(output.err, HasSubstr("it holds all of HOME"));
  EXPECT_EQ(output.out, "[github]\ntoken = \n");
}

TEST_P(OwnSetup, ASettingThatASessionWroteOpensNothing) {
  world.Write("~/dotfiles/ignored", "ignored");
  world.Setup(R"(git config --global core.excludesFile ~/dotfiles/ignored
    mkdir ~/shared; mv ~/.gitconfig ~/shared/git; ln -s shared/git ~/.gitconfig)");
  ASSERT_TRUE(Succeeded(world.Confined("true")));
  ASSERT_TRUE(
      Succeeded(world.Confined("git config -f ~/shared/git commit.template ~/dotfiles/private",
                               {"--add-dirs", "~/shared"})));
  const ProcessOutput later = world.Confined("cat ~/dotfiles/ignored ~/dotfiles/private");
  EXPECT_TRUE(Refused(later, EACCES));
  EXPECT_EQ(later.out, "ignored");
  EXPECT_THAT(later.err, HasSubstr("a session could have written that setting"));
  // Saving the file for another reason does not vouch for that setting, but the printed fix does.
  world.Setup(R"(for p in /proc/[0-9]*; do
      while [ $p/exe -ef ~/../prefix/libexec/safehouse/safehouse-warden ]; do sleep 0.01; done
    done; sleep 0.05; git config -f ~/shared/git color.ui never)");
  for (int launch = 0; launch < 2; ++launch) {
    const ProcessOutput saved = world.Confined("cat ~/dotfiles/private");
    EXPECT_TRUE(Refused(saved, EACCES));
    EXPECT_THAT(saved.err, HasSubstr("touch -h " + world.Path("~/shared/git")));
  }
  world.Setup("touch -h ~/shared/git");
  EXPECT_EQ(world.Confined("cat ~/dotfiles/private").out, "private");
}

TEST_P(OwnSetup, ToolsStartUpFilesAreOpenUnlessTheyHoldAToken) {
  const Strings files = SplitList(
      ".Rprofile .irbrc .tmux.conf .vimrc .vim/vimrc .vim/plugin/a.vim .gdbinit "
      ".config/tmux/tmux.conf .config/direnv/lib/a.sh .config/nvim/lua/a.lua .emacs.d/lisp/a.el "
      ".ipython/profile_default/startup/a.py",
      ' ');
  const std::string script = Cat("cd; cat ", Join(files, " "), " | wc -l");
  for (const std::string& file : files) world.Write("~/" + file, "npm_config_globalconfig\n");
  EXPECT_EQ(world.Confined(script).out, Cat(files.size(), "\n"));
  world.Setup(Cat("cd; rm ", Join(files, " ")));
  for (const std::string& file : files) world.Write("~/" + file, "# ghp_A1b2C3d4E5f6G7h8\n");
  world.Write("~/.config/nvim/.git/config", "history");
  world.Write("~/.config/nvim/init.lua", "open");
  const ProcessOutput output = world.Confined(script + "; cat .config/nvim/{init.lua,.git/config}");
  EXPECT_TRUE(Refused(output, EACCES));
  EXPECT_EQ(output.out, "0\nopen");
  EXPECT_EQ(world.Confined(script, {"--enable=tool-credentials"}).out, Cat(files.size(), "\n"));
}

TEST_P(OwnSetup, FollowedFoldersKeepTheirSecretsWithOneWarning) {
  for (const char* name : {"hooks/.env.production", "hooks/.pgpass", "tools/lib/.env"}) {
    world.Write(Cat("~/", name), "secret");
  }
  world.Write("~/hooks/a", "open ");
  world.Write("~/tools/lib/a", "open ");
  world.Write("~/tools/bin/a", "#!/bin/sh\n", 0755);
  world.Write("~/mail", "[sendemail]\nsmtpPass = Xk29\n");
  world.Setup(
      "git config --global core.hooksPath ~/hooks; git config --global include.path ~/mail");
  world.environment["PATH"] += Cat(":", world.Path("~/tools/bin"));
  const ProcessOutput output =
      world.Confined("cd; cat hooks/{a,.env.production,.pgpass} tools/lib/{a,.env} mail");
  EXPECT_TRUE(Refused(output, EACCES));
  EXPECT_EQ(output.out, "open open [sendemail]\nsmtpPass = \n");
  EXPECT_THAT(output.err, HasSubstr("it is one of 2 files there that hold a secret"));
}

TEST_P(OwnSetup, VariablesArriveWithWhatTheyNameUnlessTheyHoldACredential) {
  world.Write("~/certs/ca.pem", "certificate\n");
  world.Write("~/tools/bin/hello", "#!/bin/sh\ncat ~/tools/share/greeting\n", 0755);
  world.Write("~/tools/bin/deploy", "#!/bin/sh\nTOKEN=a1b2c3d4e5f6a7b8\n", 0755);
  world.Write("~/tools/share/greeting", "hello\n");
  world.environment["PATH"] += Cat(":", world.Path("~/tools/bin"), ":", world.home);
  world.environment["GIT_SSL_CAINFO"] = world.Path("~/certs/ca.pem");
  world.environment["DO_NOT_TRACK"] = "1";
  world.environment["GH_HOST"] = "https://ann:hunter2@gh.test";
  const ProcessOutput output =
      world.Confined(Cat("set -e; cat $GIT_SSL_CAINFO; hello; echo $DO_NOT_TRACK$GH_HOST; ",
                         IsRefused("cat ~/tools/bin/deploy", EACCES), "; ",
                         IsRefused("cat ~/dotfiles/private", EACCES)));
  EXPECT_TRUE(Exited(output, 0, "not passing GH_HOST, since it holds a credential"));
  EXPECT_EQ(output.out, "certificate\nhello\n1\n");
  const ProcessOutput passed = world.Confined("echo $GH_HOST", {"--env-pass", "GH_HOST"});
  EXPECT_EQ(passed.out, world.environment["GH_HOST"] + "\n");
  EXPECT_THAT(passed.err, Not(HasSubstr("not passing")));
}

TEST_P(OwnSetup, AFileOfVariablesOpensNothing) {
  world.Write("vars", "GIT_SSL_CAINFO=~/dotfiles/private\nPATH=/usr/bin:/bin\n");
  EXPECT_TRUE(Refused(world.Confined("cat $GIT_SSL_CAINFO", {"--env=vars"}), EACCES));
  EXPECT_EQ(world
                .Confined("echo $APP_SANDBOX_CONTAINER_ID $PATH",
                          {"--env=vars", "--enable=agent-safehouse"})
                .out,
            "agent-safehouse /usr/bin:/bin\n");
}

TEST_P(OwnSetup, ALoginShellKeepsThePathAndSeesNoToken) {
  world.Write("~/tools/bin/ls", "#!/bin/sh\necho mine\n", 0755);
  world.Write("~/.profile", "export TOKEN=abc PATH=$HOME/tools/bin:$PATH\n");
  const ProcessOutput output = world.Host(R"(. ~/.profile
    safehouse run -- sh -c 'for shell in bash sh; do $shell -lc "ls; echo \$TOKEN"; done')");
  EXPECT_EQ(output.out, "mine\n\nmine\n\n") << output;
}

TEST_P(OwnSetup, ALinkMadeUnderALiveGrantIsNotFollowed) {
  if (!has_fuse()) GTEST_SKIP() << "a live grant needs FUSE";
  world.Setup("mkdir ~/.claude");
  ASSERT_TRUE(
      Succeeded(world.Host(Interleaved("pause; ln -s ../dotfiles/private ~/.claude/CLAUDE.md",
                                       "safehouse allow write ~/.claude --session $SESSION"))));
  EXPECT_TRUE(Refused(Claude("cat ~/.claude/CLAUDE.md"), EACCES));
}

// In an /etc and a /run of the test's own. systemd's user records stand for a directory service.
TEST_P(OwnSetup, TheMachinesAccountResolverAndSshSettingsWork) {
  if (getuid() != 0 || world.account.uid == 0) GTEST_SKIP() << "needs root, and another account";
  if (world.Host("getent -s systemd passwd root").status != 0)
    GTEST_SKIP() << "libnss-systemd is not installed";
  world.Write("~/.ssh/known_hosts", "");
  world.Write("~/check",
              R"(whoami; id -Gn ann; cat /etc/resolv.conf; ssh -G forge | grep ^hostname)");
  const std::string script = Cat("U=", world.account.uid, " G=", world.account.gid, R"(
    set -e; umask 022; mount -t tmpfs x /run; cp -a /etc /run/etc; mkdir /run/{userdb,netconfig}
    sed -i "/^[^:]*:[^:]*:$U:/d" /run/etc/passwd; sed -i "/^[^:]*:[^:]*:$G:/d" /run/etc/group
    printf 'passwd: files systemd\ngroup: files systemd\n' >/run/etc/nsswitch.conf
    echo nameserver 127.0.0.1 >/run/netconfig/resolv.conf
    ln -sf /run/netconfig/resolv.conf /run/etc/resolv.conf
    printf 'Host forge\nHostName git.test\n' >/run/etc/ssh-of-ann; ln -s /etc/ssh-of-ann ~/.ssh/config
    record() { echo "$3" >/run/userdb/$1; ln -s $1 /run/userdb/$2; }
    record ann.user $U.user '{"userName":"ann","uid":'$U',"gid":'$G',"homeDirectory":"'$HOME'"}'
    record ann.group $G.group '{"groupName":"ann","gid":'$G'}'
    record lab.group 61999.group '{"groupName":"lab","gid":61999}'
    mount --rbind /run/etc /etc
    setpriv --reuid $U --regid $G --groups 61999 safehouse run --enable ssh -- bash -s <~/check)");
  ProcessSpec spec = world.Spec({"unshare", "--mount", "bash", "-c", script});
  spec.before_exec = nullptr;
  const ProcessOutput output = Must(CaptureProcess(spec, {.timeout_seconds = 120}));
  EXPECT_EQ(output.out, "ann\nann lab\nnameserver 127.0.0.1\nhostname git.test\n") << output;
}

}  // namespace
}  // namespace safehouse::test
