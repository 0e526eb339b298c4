// Secrets that the host saves while a session runs.
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

// Shell functions, for inside the session.
const std::string kChecks =
    Cat(kClosed, "masked() { grep -q \"$PWD/$1 \" /proc/self/mountinfo; }; ");

class LiveChanges : public EverySettingTest {
 protected:
  // Only the kernel stands in the way.
  LiveChanges() { world.environment["SAFEHOUSE_WITHOUT"] = "listener"; }
};
IN_EVERY_SETTING(LiveChanges);

TEST_P(LiveChanges, SavingAgainAndAgainAddsNoMount) {
  world.Write("a/b/c/d/.env", "secret");
  const ProcessOutput output = world.Host(Interleaved("pause", R"sh(
    mounts() { cat /proc/$pid/mountinfo; }
    save() {
      echo secret > new; mv new a/b/c/d/.env
      until mounts | grep -q "$PWD/a/b/c/d/.env "; do sleep 0.001; done
    }
    save; before=$(mounts | wc -l)
    for _ in $(seq 300); do save; done
    echo "grew by $(($(mounts | wc -l) - before))")sh"));
  EXPECT_TRUE(Exited(output, 0, "grew by 0"));
}

TEST_P(LiveChanges, SecretInAFolderThatTheHostMovesStaysClosed) {
  world.Write("api/deep/.env", "secret");
  world.Write("api/code", "code");
  const ProcessOutput output = world.Host(Interleaved(
      kChecks + "pause; cat web/code web/deep/.env; eventually masked .env.seen && " +
          IsRefused("mv web node_modules", EBUSY) + " && pause && eventually closed web/deep/.env",
      "mv api web; mkdir web/deep/z; mkdir -p 1/2/3; echo secret > 1/2/3/.env.seen; "
      "until grep -q .env.seen /proc/$pid/mountinfo; do sleep 0.01; done; "
      "echo secret > .env.seen; echo >&8; read -r seen <&7; echo \"$seen\"; "
      "echo secret > new; mv new web/deep/.env"));
  EXPECT_TRUE(Exited(output, 0, "code"));
  EXPECT_THAT(output.out, Not(HasSubstr("secret")));
}

TEST_P(LiveChanges, WriteThatFailedDoesNotMakeTheNextSecretTheSessionsOwn) {
  world.environment.erase("SAFEHOUSE_WITHOUT");
  world.Write(".npmrc", "fund=false\n");
  EXPECT_TRUE(Succeeded(world.Host(
      Interleaved(kChecks + "touch /tmp/mine; " +
                      IsRefused("perl -e 'rename \"/tmp/mine\", \".npmrc\" or die $!'", EXDEV) +
                      " && pause && eventually closed .npmrc",
                  "echo _authToken=secret > new; mv new .npmrc"))));
}

TEST_P(LiveChanges, KeyThatTheSessionMadeStaysItsOwn) {
  world.environment.erase("SAFEHOUSE_WITHOUT");
  // The watcher takes changes in order, so it has seen the key once it masks the host's file.
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      kChecks + "set -e; mkdir tls; echo '-----BEGIN PRIVATE KEY-----' > tls/a.key; pause; "
                "eventually masked .env; chmod 0 tls/a.key; chmod 600 tls/a.key; touch -hd "
                "2020-01-01 tls/a.key; "
                "mv tls certs; cat certs/a.key; rm -r certs",
      "echo secret > .env"))));
}

TEST_P(LiveChanges, ExactModeClosesASecretThatTakesAnOpenName) {
  if (!has_fuse()) GTEST_SKIP() << "--exact needs FUSE";
  world.Setup("git init -q . && echo public > .env && git add .env && git commit -qm env");
  EXPECT_TRUE(Succeeded(world.Host(
      Interleaved(kChecks + "cat .env >&2 && mkdir .env.local && rmdir .env.local && pause && "
                            "closed .env && closed .env.local",
                  "echo secret > .env.local; echo secret > .env", "--exact"))));
}

TEST_P(LiveChanges, SecretIsRefusedPlainlyAfterABurstOfSaves) {
  TurnViewsOff(world);
  world.Write(".env", "secret");
  EXPECT_TRUE(Succeeded(world.Host(
      Interleaved(kChecks + "pause; eventually masked .env.last && closed .env && ls -l .env",
                  "for _ in $(seq 300); do echo secret > t; mv t .env; done; touch .env.last"))));
}

TEST_P(LiveChanges, ClosedFileThatBecomesAFolderEndsNothing) {
  world.Write(".env", "secret");
  EXPECT_TRUE(Succeeded(
      world.Host(Interleaved(kChecks + "pause; eventually masked .env.last && test -d .env",
                             "rm .env; mkdir .env; touch .env.last"))));
}

TEST_P(LiveChanges, FolderThatBecomesAClosedFileEndsNothing) {
  world.Write(".env/.env.local", "secret");
  EXPECT_TRUE(Succeeded(
      world.Host(Interleaved(kChecks + "pause; eventually masked .env.last && closed .env",
                             "rm -r .env; echo secret > .env; touch .env.last"))));
}

TEST_P(LiveChanges, FolderMovedBehindAPassingModeIsWatchedAgain) {
  world.Write("src/api/code", "");
  world.Write("src/.npmrc", "fund=false\n");
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      kChecks + "pause; eventually masked .env.first; chmod 600 src; mv src b; mv b src; pause; "
                "eventually masked .env.last; chmod 755 src; pause; "
                "eventually closed src/api/.env && cat src/.npmrc",
      "touch .env.first; echo >&8; read -r <&7; touch .env.last; echo >&8; read -r <&7; "
      "echo secret > src/api/.env"))));
}

TEST_P(LiveChanges, FolderWhoseModeFlickersIsStillWatched) {
  world.Write("flicker.py", R"(import os, sys, time
os.mkdir("new")
folder = os.open("new", os.O_RDONLY)
if os.fork() == 0:
    time.sleep(0.02)
    os.rename("new", sys.argv[1])
    sys.exit()
end = time.monotonic() + 0.06
while time.monotonic() < end:
    os.fchmod(folder, 0)
    os.fchmod(folder, 0o755)
os.wait()
)");
  // In turn, since a search that one folder sets off would make up for the others.
  EXPECT_TRUE(Succeeded(world.Host(
      Interleaved(kChecks + "set -e; for n in {1..12}; do python3 flicker.py $n; pause; "
                            "eventually closed $n/.env; done",
                  "for n in {1..11}; do echo secret > $n/.env; echo >&8; read -r <&7; done; "
                  "echo secret > 12/.env"))));
}

TEST_P(LiveChanges, FolderThatTakesAClosedFoldersNameIsClosed) {
  EXPECT_TRUE(Succeeded(
      world.Host(Interleaved(kChecks + "set -e; mkdir -m 300 sub; eventually masked sub; pause; "
                                       "hidden() { ! cat sub/.env; }; eventually hidden",
                             "mv sub old; chmod 755 old; mkdir sub; echo secret > sub/.env"))));
}

TEST_P(LiveChanges, ClosedFolderThatTheHostRenamesEndsNothing) {
  world.Write("data/deep/.env", "secret");
  world.Write("data/private/key", "secret");
  world.Write("~/deny.toml", "files.deny = ['./data', './**/private']\n");
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      kChecks + "pause; eventually masked .env.first; pause; eventually masked 1/2/3/4/.env && " +
          IsRefused("cat attic/old/deep/.env", has_fuse() ? ENOENT : EACCES) + " && " +
          IsRefused("mv attic node_modules", EBUSY) + " && pause && eventually closed out/.env",
      "touch .env.first; echo >&8; read -r <&7; mkdir attic; mv data attic/old; "
      "mkdir -p 1/2/3/4; touch 1/2/3/4/.env; echo >&8; read -r <&7; mv attic/old/deep out",
      "--policy ~/deny.toml"))));
}

TEST_P(LiveChanges, SecretUnderAMaskThatCameTooLateEndsTheSession) {
  const ProcessOutput output =
      world.Host(Interleaved(kChecks + "mkdir -m 300 sub; eventually masked sub; pause; sleep 50",
                             "echo secret > sub/.env; chmod 755 sub; mv sub old; trap '' PIPE"));
  EXPECT_EQ(output.status, 128 + SIGKILL);
  EXPECT_THAT(world.Safehouse({"denials", "--session", "last"}).out,
              HasSubstr("could not be protected"));
}

TEST_P(LiveChanges, ModeNeitherClosesAHarmlessFileNorOpensAToken) {
  world.environment.erase("SAFEHOUSE_WITHOUT");
  world.Write("a/.npmrc", "fund=false\n");
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      kChecks +
          "set -e; pause; eventually masked .env.first; chmod 0 a/.npmrc; "
          "chmod 644 a/.npmrc; cat a/.npmrc >&2; echo fund=false > .npmrc; pause; "
          "eventually masked .env.last; chmod 200 .npmrc; pause; " +
          IsRefused("mv .npmrc x", EACCES),
      "touch .env.first; echo >&8; read -r <&7; touch .env.last; echo >&8; read -r <&7; "
      "echo _authToken=secret >> .npmrc"))));
}

TEST_P(LiveChanges, SecretBehindAPassingModeIsClosedAfterwards) {
  world.Setup("mkdir sub");
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      kChecks + "pause; eventually closed sub/.env",
      "echo secret > sub/.env; chmod 600 sub; touch .env.last; "
      "until grep -q .env.last /proc/$pid/mountinfo; do sleep 0.01; done; chmod 755 sub"))));
}

TEST_P(LiveChanges, FifoWithTheNameOfASecretIsRefused) {
  EXPECT_TRUE(Succeeded(world.Host(
      Interleaved(kChecks + "pause; eventually masked .env && closed .env", "mkfifo .env"))));
  EXPECT_EQ(FindDenial(world, "read", ".env").is_null(), !has_fuse());
}

TEST_P(LiveChanges, SecretBeyondTheLongestPathIsClosed) {
  const std::string name(200, 'n');
  const ProcessOutput output = world.Host(Interleaved(
      kChecks + "pause; reach() (for _ in $(seq 30); do cd -P " + name +
          " || exit; done; cat .env); " + "refused() " +
          IsRefused("reach", has_fuse() ? EACCES : ENOENT) + "; eventually refused",
      "(for _ in $(seq 30); do mkdir " + name + " && cd " + name + "; done; echo secret > .env)"));
  EXPECT_TRUE(Succeeded(output));
  // The next launch closes it by itself, and the refusal is on record.
  world.environment.erase("SAFEHOUSE_WITHOUT");
  EXPECT_TRUE(
      Refused(world.Confined("for _ in $(seq 30); do cd -P " + name + " || exit; done; cat .env"),
              has_fuse() ? EACCES : ENOENT));
  EXPECT_THAT(world.Safehouse({"denials", "--session", "last"}).out,
              HasSubstr("builtin:unsearchable"));
}

TEST_P(LiveChanges, FolderThatTheSessionHidesFromTheWatcherIsClosed) {
  const ProcessOutput output = world.Host(
      Interleaved(kChecks + "mkdir -m 300 drop; pause; eventually masked drop; cat drop/.env",
                  "echo secret > drop/.env"));
  // Without FUSE a closed folder is empty.
  EXPECT_TRUE(Refused(output, has_fuse() ? EACCES : ENOENT));
}

}  // namespace
}  // namespace safehouse::test
