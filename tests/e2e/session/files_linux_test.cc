#include <sys/syscall.h>

#include <set>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class Files : public EverySettingTest {
 protected:
  void Policy(const std::string& text) { world.Write("~/.config/safehouse/policy.toml", text); }
};
IN_EVERY_SETTING(Files);

TEST_P(Files, RefusalsAreLoggedWithPathOperationPidAndRule) {
  world.Write("~/.ssh/id", "key");
  world.Write("~/docs/note", "note");
  world.Write("~/docs/tool", "#!/bin/sh\n", 0755);
  const bool own_pids = HasOwnPids(world);
  const ProcessOutput output = world.Confined(R"(
    cat ~/.ssh/id & echo $!; wait
    echo x > ~/new; ls ~/docs; rm -f ~/docs/note; ~/docs/tool; mkdir /usr/x; cat ~/absent
    echo ok > mine; cat mine; grep -c .ssh/id "$SAFEHOUSE_DENIALS"; echo x >> "$SAFEHOUSE_DENIALS")");
  EXPECT_TRUE(Refused(output, EACCES));
  const Json key = FindDenial(world, "read", "~/.ssh/id");
  ASSERT_FALSE(key.is_null());
  const std::string pid =
      own_pids ? output.out.substr(0, output.out.find('\n')) : key["pid"].dump();
  EXPECT_EQ(output.out, pid + "\nok\n1\n");
  EXPECT_GT(key["pid"], 1);
  EXPECT_EQ(key["process"], "cat");
  EXPECT_THAT(key["rule"], HasSubstr("deny ~/.ssh (builtin:"));
  for (const auto& [operation, path] :
       {std::pair("write", "~/new"), std::pair("read", "~/docs"), std::pair("exec", "~/docs/tool"),
        std::pair("write", "/usr/x")}) {
    EXPECT_FALSE(FindDenial(world, operation, path).is_null()) << path;
  }
  EXPECT_TRUE(FindDenial(world, "read", "~/absent").is_null());
  EXPECT_TRUE(FindDenial(world, "write", "mine").is_null());
  EXPECT_FALSE(world.Exists("~/new"));
  EXPECT_TRUE(world.Exists("~/docs/note"));
}

TEST_P(Files, EveryKindOfChangeIsRefusedAndRecorded) {
  world.Write("~/ro/f", "x");
  const std::string script = R"(cd ~/ro; python3 -c '
import os
for call in (lambda: os.chmod("f", 0o600), lambda: os.utime("f"), lambda: os.truncate("f", 0),
             lambda: os.symlink("f", "l"), lambda: os.rename("f", "g"), lambda: os.unlink("g" if os.path.exists("g") else "f")):
    try: call(); print("done")
    except PermissionError: pass')";
  const ProcessOutput refused = world.Confined(script, {"--add-dirs-ro", "~/ro"});
  EXPECT_TRUE(Succeeded(refused));
  EXPECT_EQ(refused.out, "");
  std::set<std::string> actions;
  for (const Json& denial : LastDenials(world)) actions.insert(denial["action"].get<std::string>());
  EXPECT_THAT(actions, ::testing::IsSupersetOf(
                           {"chmod", "touch", "truncate", "symlink", "rename", "delete"}));
  EXPECT_EQ(SplitLines(world.Confined(script, {"--add-dirs", "~/ro"}).out).size(), 6U);
}

TEST_P(Files, DaemonisedGrandchildIsConfinedAndLogged) {
  world.Write("~/secret", "s");
  ASSERT_TRUE(Succeeded(world.Confined(R"(setsid -f sh -c 'until [ -e go ]; do sleep 0.01; done
      cat ~/secret > copy 2> error; touch done' </dev/null >/dev/null 2>&1)")));
  world.Write("go", "");
  ASSERT_TRUE(Eventually([&] { return world.Exists("done"); }));
  EXPECT_EQ(world.Read("copy"), "");
  EXPECT_THAT(world.Read("error"), HasSubstr("Permission denied"));
  EXPECT_FALSE(FindDenial(world, "read", "~/secret").is_null());
}

TEST_P(Files, LinkedDotfilesWorkWithoutOpeningTheirRepository) {
  world.Write("~/dotfiles/private", "p");
  world.Write("~/dotfiles/claude/note", "n");
  world.Write("~/bin/claude", "#!/bin/sh\neval \"$1\"\n", 0755);
  world.Setup(
      "mv ~/.gitconfig ~/dotfiles/git; ln -s dotfiles/git ~/.gitconfig; ln -s dotfiles/claude "
      "~/.claude");
  const std::string claude = world.Path("~/bin/claude");
  EXPECT_EQ(
      world.Safehouse({claude, "git config user.name; cat ~/.claude/note; touch ~/.claude/x"}).out,
      "Test\nn");
  EXPECT_TRUE(world.Exists("~/dotfiles/claude/x"));
  EXPECT_TRUE(Refused(world.Safehouse({claude, "cat ~/dotfiles/private"}), EACCES));
}

TEST_P(Files, PlantedLinkNeverWidensALaterSession) {
  world.Write("~/private/f", "secret");
  world.Write("~/shared/keep", "");
  ASSERT_TRUE(Succeeded(world.Confined("ln -s ~/private vendor; ln -s ~/private ~/shared/cache",
                                       {"--add-dirs", "~/shared"})));
  Policy("[files]\nread = [\"./vendor\", \"~/shared/cache\"]\n");
  for (const char* attempt : {"cat vendor/f", "cat ~/shared/cache/f", "cat ~/private/f"}) {
    const ProcessOutput later = world.Confined(attempt);
    EXPECT_TRUE(Refused(later, EACCES)) << attempt;
    EXPECT_THAT(later.err, HasSubstr("not following"));
  }
  EXPECT_EQ(world.Confined("cat vendor/f", {"--add-dirs-ro", "vendor"}).status, 125);
  EXPECT_TRUE(Succeeded(world.Confined("cat vendor/f", {"--add-dirs-ro", "~/private"})));
  world.Write("~/private/env", "TOKEN=secret");
  EXPECT_EQ(world.Confined("true", {"--env=vendor/env"}).status, 125);
}

TEST_P(Files, GrantedNamesAreCreatedOnFirstUseAndPersist) {
  Policy("[files]\nwrite = [\"~/.tool.json*\", \"~/.cache/tool/\"]\n");
  EXPECT_TRUE(
      Succeeded(world.Confined("set -e; echo 1 > ~/.tool.json; mkdir -p ~/.cache/pip/a "
                               "~/.cache/tool; echo 2 > ~/.cache/pip/a/f")));
  EXPECT_EQ(world.Read("~/.tool.json") + world.Read("~/.cache/pip/a/f"), "1\n2\n");
  for (const char* attempt : {"mkdir ~/.cache/other", "touch ~/.tool.jso"}) {
    EXPECT_TRUE(Refused(world.Confined(attempt), EACCES)) << attempt;
  }
  const ProcessOutput saved = world.Confined(
      "echo 3 > ~/.tool.json.tmp && mv ~/.tool.json.tmp ~/.tool.json && cat ~/.tool.json");
  // Without FUSE it is refused, and never accepted and lost.
  EXPECT_EQ(saved.out, has_fuse() ? "3\n" : "");
  EXPECT_EQ(world.Read("~/.tool.json"), has_fuse() ? "3\n" : "1\n");
  EXPECT_TRUE(Refused(world.Confined("rm ~/.tool.json; ln -s ~/.ssh ~/.tool.json"),
                      has_fuse() ? EACCES : EROFS));
}

TEST_P(Files, FileThatTheHostReplacesIsReadAnew) {
  world.Write("~/conf", "old\n");
  const ProcessOutput output = world.Host(
      Interleaved("cat ~/conf >/dev/null; pause; cat ~/conf",
                  "echo newer > ~/conf.new; mv ~/conf.new ~/conf", "--add-dirs-ro ~/conf"));
  EXPECT_EQ(output.out, "newer\n") << output;
}

TEST_P(Files, OverlappingDeniesStartAndOnlyNarrow) {
  for (const char* file : {"a/b/f", "a/f", "target/f", "open"}) world.Write(file, "x");
  world.Setup("ln -s target link; ln -s a/b inner");
  const ProcessOutput output =
      world.Confined("cat a/f a/b/f target/f link/f open; mv a c; rm link",
                     {"--deny=a", "--deny=a/b", "--deny=link", "--deny=inner"});
  EXPECT_EQ(output.out, "x") << output;
  EXPECT_TRUE(world.Exists("a/f") && world.Exists("link"));
}

TEST_P(Files, LaterLayerReopensOnlyWhatItNames) {
  Policy("[files]\ndeny = [\"./data\"]\nreadonly = [\"./infra/prod\"]\n");
  for (const char* file : {"data/private", "data/public/f", "infra/prod/f"}) world.Write(file, "x");
  EXPECT_EQ(world.Confined("cat data/private data/public/f", {"--add-dirs", ".:data/public"}).out,
            "x");
  EXPECT_TRUE(Succeeded(world.Confined("cat infra/prod/f && touch infra/f && mv infra/f g")));
  for (const char* attempt : {"touch infra/prod/f", "rm infra/prod/f"}) {
    EXPECT_TRUE(Refused(world.Confined(attempt), EACCES)) << attempt;
  }
  EXPECT_TRUE(Refused(world.Confined("mv infra other"), EBUSY));
}

TEST_P(Files, RuleUnderAMissingFolderIsNotSteppedRound) {
  Policy("[files]\nreadonly = [\"./infra/prod\"]\n");
  ASSERT_TRUE(Succeeded(world.Confined("mkdir -p t/prod && touch t/prod/f")));
  EXPECT_TRUE(Refused(world.Confined("ln -s t infra"), EACCES));
  EXPECT_TRUE(Refused(world.Confined("mv t infra"), EACCES));
  EXPECT_FALSE(world.Exists("infra/prod/f"));
  EXPECT_TRUE(Succeeded(world.Confined("mkdir -p infra/test")));
  EXPECT_THAT(world.Confined("true", {"--deny", "/proc"}).err, HasSubstr("cannot be enforced"));
}

TEST_P(Files, CachesCanBeMadeUnderALinkedFolder) {
  world.Setup("mkdir ~/disk; ln -s disk ~/.cache");
  EXPECT_TRUE(Succeeded(world.Confined("mkdir -p ~/.cache/pip/x")));
  EXPECT_TRUE(world.Exists("~/disk/pip/x"));
}

TEST_P(Files, LocksHoldBetweenTheSessionAndTheHost) {
  world.Write("~/lock", "");
  const std::string run = "safehouse run --add-dirs ~/lock -- ";
  const std::string record =
      "python3 -c 'import fcntl, os, sys; f = open(sys.argv[1], \"a\"); "
      "fcntl.lockf(f, fcntl.LOCK_EX | fcntl.LOCK_NB); exit(os.spawnvp(0, sys.argv[2], "
      "sys.argv[2:]))' ~/lock ";
  for (const std::string& lock : {std::string("flock --verbose -n ~/lock "), record}) {
    EXPECT_TRUE(Succeeded(world.Host(Cat(run, lock, "true")))) << lock;
    EXPECT_TRUE(Exited(world.Host(Cat(lock, run, lock, "true")), 1,
                       lock == record ? "BlockingIOError" : "failed to get lock"))
        << lock;
  }
  // A process that waits for the lock gets it once the holder lets go.
  EXPECT_TRUE(Succeeded(world.Confined(Cat(R"(set -e; exec 5>>~/lock; flock 5
      flock ~/lock true 5>&- &
      until read -r call _ </proc/$!/syscall; [ "$call" = )",
                                           SYS_flock, R"( ]; do kill -0 $!; sleep 0.01; done
      flock -u 5; wait $!)"),
                                       {"--add-dirs", "~/lock"})));
}

TEST_P(Files, PatternThatMatchesThousandsClosesThemAll) {
  Policy("[files]\ndeny = [\"./**/*.p12\"]\n");
  world.Setup(
      "for d in $(seq 20); do mkdir $d; for f in $(seq 100); do echo s > $d/$f.p12; done; done; "
      "echo o > 20/open");
  EXPECT_EQ(world.Confined("cat */* 2>/dev/null").out, "o\n");
}

TEST_P(Files, ListedCommandsAreEnforced) {
  Policy("[commands]\nallow = [\"cat\"]\n");
  world.Write("f", "x");
  EXPECT_EQ(world.Confined("cat f; head f; cp /usr/bin/head h").out, "x");
  EXPECT_THAT(FindDenial(world, "exec", "/usr/bin/head")["rule"], HasSubstr("[commands]"));
  // The syscall handler only refuses early; without it the kernel still does.
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  EXPECT_EQ(world.Confined("cat f; head f").out, "x");
}

TEST_P(Files, TemporaryFilesArePrivateUnlessShared) {
  const ScratchDirectory host;
  PutFile(host / "f", "host");
  EXPECT_TRUE(Refused(world.Confined("cat " + host / "f"), ENOENT));
  EXPECT_EQ(world.Safehouse({"why", "read", host / "f"}).status, 1);
  EXPECT_TRUE(Succeeded(world.Confined("mktemp && mktemp -p /var/tmp && mktemp -p /dev/shm")));
  world.Write("~/secret", "s");
  EXPECT_EQ(world.Confined("cat ~/secret " + host / "f", {"--enable", "host-tmp"}).out, "host");
  EXPECT_TRUE(
      Refused(world.Confined("touch " + host / "g", {"--add-dirs-ro", host.path()}), EACCES));
  world.environment["TMPDIR"] = world.Setup("mktemp -d -p ~ | tr -d '\\n'");
  EXPECT_TRUE(Succeeded(world.Confined("mktemp")));
}

TEST_P(Files, LiveGrantTakesEffectOrSaysWhyNot) {
  world.Write("~/docs/f", "granted\n");
  world.Write("~/ro/f", "");
  const ProcessOutput output =
      world.Host(Interleaved("cat ~/docs/f; pause; cat ~/docs/f; echo new > ~/ro/g; touch ~/ro/f",
                             "safehouse allow read ~/docs --session $SESSION >&2; safehouse allow "
                             "write ~/ro/g --session $SESSION >&2",
                             "--add-dirs-ro ~/ro"));
  EXPECT_TRUE(Refused(output, EACCES));
  EXPECT_EQ(output.out, has_fuse() ? "granted\n" : "") << output;
  EXPECT_EQ(world.Exists("~/ro/g"), has_fuse());
  if (!has_fuse()) {
    EXPECT_THAT(output.err, HasSubstr("--save"));
  }
}

TEST_P(Files, FloodIsFoldedOrCountedAndHidesNothing) {
  world.Write("~/.ssh/id", "key");
  EXPECT_TRUE(Refused(world.Confined(R"(python3 -c '
import os
for name in ["same"] * 500 + list(range(3000)):
    try: open(os.path.expanduser(f"~/{name}"), "w")
    except PermissionError: pass'; cat ~/.ssh/id)"),
                      EACCES));
  EXPECT_TRUE(Eventually([&] { return FindDenial(world, "write", "~/same")["count"] == 500; }));
  EXPECT_FALSE(FindDenial(world, "read", "~/.ssh/id").is_null());
}

}  // namespace
}  // namespace safehouse::test
