// How a set reaches members, and what stays in force when it does not.

#include <sys/wait.h>

#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

TEST_F(TeamTest, ALeadPublishesToOneMemberByGitAndToAnotherByHttps) {
  world.Setup(R"(mkdir -p $ROOT/web/site && cd $ROOT/web && git init -q --bare $ROOT/acme.git
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost \
      -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem
    git config --global core.autocrlf true && git init -q $SET)");
  const auto publish = [&](int version, const std::string& rules) {
    Sign(version, rules);
    world.Setup(
        "cd $SET && git add -A && git commit -qm set && git push -q $ROOT/acme.git main && "
        "cp -R * $ROOT/web/site");
  };
  std::optional<LoopbackServer> server(std::in_place, "python3", world.root + "/web");
  const std::string url = Cat("https://localhost:", server->port);
  const std::string bob = "SSL_CERT_FILE=$ROOT/web/cert.pem SAFEHOUSE_STATE_DIR=$ROOT/bob";
  world.Write(world.root + "/acme/policies/sdk.toml", "files.read = ['~/sdk']\n");
  publish(1, kLocksVault);
  EXPECT_EQ(Readable(), "vaultsdk");

  world.Setup("safehouse team join file://$ROOT/acme.git --key $KEY.pub");
  EXPECT_THAT(world.Safehouse({"team", "join", url, "--key", world.root + "/key.pub"}).err,
              HasSubstr("certificate"));
  world.Setup(Cat(bob, " safehouse team join ", url, " --key $(tail -1 $KEY.pub)"));
  EXPECT_EQ(Readable(), "sdk");
  EXPECT_EQ(Readable(bob), "sdk");
  EXPECT_EQ(world.Setup("safehouse run --policy sdk -- cat ~/sdk/a"), "sdk");
  EXPECT_TRUE(Exited(world.Host("safehouse why read ~/vault/a"), 1, "team acme v1"));
  EXPECT_THAT(world.Setup("safehouse sessions show last"), HasSubstr("acme v1"));
  EXPECT_THAT(world.Confined("true", {"--explain"}).err, HasSubstr("acme v1"));
  world.Setup(bob + " safehouse team sync");
  EXPECT_THAT(world.Read(world.root + "/web/requests"), HasSubstr("304 /team.toml"));

  publish(2, kLocksSdk);
  world.Write(world.root + "/web/cut", "team.toml");
  EXPECT_THAT(world.Host(bob + " safehouse team sync").err, HasSubstr("cut short"));
  EXPECT_EQ(Readable(bob), "sdk");
  world.Setup(Cat("rm $ROOT/web/cut && safehouse team sync && ", bob, " safehouse team sync"));
  EXPECT_EQ(Readable(), "vault");
  server.reset();
  EXPECT_THAT(world.Host(bob + " safehouse team sync").err, HasSubstr("version 2 stays in force"));
  EXPECT_EQ(Readable(bob), "vault");
  world.Setup(bob + " safehouse daemon stop");

  world.Setup("safehouse team leave acme && git clone -q $ROOT/acme.git $ROOT/checkout");
  EXPECT_EQ(Readable(), "vaultsdk");
  ASSERT_THAT(world.Read(world.root + "/checkout/team.toml"), HasSubstr("\r\n"));
  world.Setup("safehouse team join $ROOT/checkout --key $KEY.pub");
  EXPECT_EQ(Readable(), "vault");
}

TEST_F(TeamTest, ABadSetIsRefusedWholeAndTheLastGoodOneStays) {
  Sign(1, "");
  world.Setup("cp -R $SET $ROOT/v1 && safehouse team keygen $ROOT/other");
  Sign(2, kLocksVault);
  Join();
  world.Write(world.root + "/acme/policies/p.toml", "");
  Sign(3, "");
  world.Setup("cp -R $SET $ROOT/v3");
  for (const auto& [damage, cause] : std::vector<std::pair<std::string, std::string>>{
           {"echo '# x' >> team.toml", "team.toml was changed"},
           {"touch policies/q.toml", "policies/q.toml was added"},
           {"rm policies/p.toml", "policies/p.toml was removed"},
           {"rm team.manifest.minisig", "team.manifest.minisig is missing"},
           {"head -2 $ROOT/v3/team.manifest.minisig > team.manifest.minisig", "cut short"},
           {"safehouse team sign . --key $ROOT/other", "signed by key"},
           {"rm -r *; cp $ROOT/v1/* .", "version 1 is older than version 2"},
           {"printf 'name = \"acme\"\\nversion = 2' > team.toml; safehouse team sign . --key $KEY",
            "still version 2"},
           {"printf 'name = \"beta\"\\nversion = 9' > team.toml; safehouse team sign . --key $KEY",
            "team beta, not acme"},
           {"head -c 2000000 /dev/zero > big", "too large"},
           {"touch f{1..300}", "too large"},
           {"ln -sf $ROOT/v3/team.toml team.toml", "team.toml is a link"},
           {"mkfifo pipe", "special file"},
           {"cd / && rm -r $SET", "No such file"}}) {
    world.Setup("rm -rf $SET && cp -R $ROOT/v3 $SET && cd $SET && " + damage);
    const ProcessOutput sync = world.Safehouse({"team", "sync"});
    EXPECT_EQ(sync.status, 125) << damage;
    EXPECT_THAT(sync.err, HasSubstr(cause)) << damage;
    EXPECT_EQ(Status()["version"], 2) << damage;
  }
  EXPECT_EQ(Readable(), "sdk");
  world.Setup("cp -R $ROOT/v3 $SET && safehouse team sync");
  EXPECT_EQ(Readable(), "vaultsdk");
}

TEST_F(TeamTest, ALinkInARepositoryIsRefused) {
  Sign(1, "");
  world.Setup(
      "cd $SET && git init -q && mkdir set && cp team.* set && ln -s /etc/passwd x && "
      "git add -A && git commit -qm set");
  EXPECT_THAT(world.Host("safehouse team join file://$SET --key $KEY.pub").err,
              HasSubstr("x is a link"));
  EXPECT_TRUE(Succeeded(world.Host("safehouse team join file://$SET#main:set --key $KEY.pub")));
}

TEST_F(TeamTest, MembersFollowAKeyRotationAndThenRefuseTheOldKey) {
  Sign(1, "");
  Join();
  world.Setup("safehouse team keygen $ROOT/new");
  EXPECT_THAT(world.Host("safehouse team rotate $SET --key $KEY --to $ROOT/new.pub").err,
              HasSubstr("raise `version`"));
  world.Write(world.root + "/acme/team.toml", "name = 'acme'\nversion = 2\n");
  EXPECT_THAT(world.Setup("safehouse team rotate $SET --key $KEY --to $ROOT/new.pub\n"
                          "safehouse team sign $SET --key $ROOT/new && safehouse team sync"),
              HasSubstr("its key is now"));
  world.Setup("rm -r $SET/keys");
  Sign(3, "");
  EXPECT_THAT(world.Safehouse({"team", "sync"}).err, HasSubstr("signed by key"));
  EXPECT_THAT(world.Host("safehouse team join $SET --key $KEY.pub").err,
              HasSubstr("signed by key"));
  EXPECT_EQ(Status()["version"], 2);
}

TEST_F(TeamTest, SigningRefusesASecretKeyInTheSetAndABrokenExpectation) {
  world.Setup("safehouse policy check $SET && cp $KEY $SET/key");
  EXPECT_THAT(world.Host("safehouse team sign $SET --key $KEY").err, HasSubstr("is a secret key"));
  world.Setup("rm $SET/key && echo 'write = [\"./x\"]' >> $SET/team.toml");
  EXPECT_THAT(world.Host("safehouse team sign $SET --key $KEY").err,
              HasSubstr("expected writing ./x"));
  EXPECT_FALSE(world.Exists(world.root + "/acme/team.manifest"));
  EXPECT_EQ(world.Host("safehouse team keygen $KEY").status, 125);
}

TEST_F(TeamTest, SyncsInTheBackgroundAndServesOfflineUntilItsExpiry) {
  Sign(1, "");
  Join();
  Sign(2, Cat("offline_days = 10\n", kLocksVault));
  EXPECT_EQ(Readable(), "vaultsdk") << "a launch does not sync";
  Rewind("UPDATE team_syncs SET next_time = 1");
  EXPECT_TRUE(Eventually([&] { return Status()["version"] == 2; }));

  world.Setup("mv $SET $ROOT/away");
  const std::string six_days = "UPDATE team_sets SET synced = synced - 6 * 86400000000";
  Rewind(six_days);
  EXPECT_THAT(world.Setup("safehouse team status"), HasSubstr("6 days ago"));
  EXPECT_EQ(Readable(), "sdk");
  Rewind(six_days);
  const ProcessOutput expired = world.Confined("echo ran");
  EXPECT_EQ(expired.status, 125);
  EXPECT_THAT(expired.err, HasSubstr("acme v2 has expired"));
  world.Setup("mv $ROOT/away $SET");
  EXPECT_EQ(Readable(), "sdk");
}

TEST_F(TeamTest, LosingTheDatabaseDoesNotLiftTheCeiling) {
  Sign(1, kLocksVault);
  Join();
  world.Setup(Cat("safehouse daemon stop && rm ", ShellQuote(world.state),
                  "/safehouse.db* && mv $SET $ROOT/away"));
  EXPECT_EQ(world.Confined("true").status, 125);
  world.Setup("mv $ROOT/away $SET");
  EXPECT_EQ(Readable(), "sdk");
}

TEST_F(TeamTest, KillingTheDaemonDuringASyncLeavesTheOldSetOrTheNew) {
  Sign(1, kLocksSdk);
  Join();
  for (int version = 2; version < 8; ++version) {
    Sign(version, version % 2 == 0 ? kLocksVault : kLocksSdk);
    const pid_t daemon = world.Query({"daemon", "status"}).at(0)["pid"];
    const std::string journal = world.state + "/safehouse.db-wal";
    std::string stamp = WriteStamp(journal);
    const pid_t sync = Must(StartProcess(world.Spec({"safehouse", "team", "sync"})));
    // Each round lets the daemon write to its database once more before the kill.
    int writes = 0;
    EXPECT_TRUE(Eventually(
        [&] {
          const std::string before = std::exchange(stamp, WriteStamp(journal));
          if (stamp != before) ++writes;
          siginfo_t ended{};
          waitid(P_PID, static_cast<id_t>(sync), &ended, WEXITED | WNOHANG | WNOWAIT);
          return writes >= version - 2 || ended.si_pid != 0;
        },
        std::chrono::microseconds(50)));
    kill(-sync, SIGKILL);
    KillAndAwait(daemon);
    WaitForExit(sync);
    const int in_force = Status()["version"];
    EXPECT_THAT(in_force, ::testing::AnyOf(version - 1, version));
    EXPECT_EQ(Readable(), in_force % 2 == 0 ? "sdk" : "vault");
    world.Setup("safehouse team sync");
  }
  EXPECT_TRUE(Succeeded(world.Safehouse({"audit", "verify"})));
}

}  // namespace
}  // namespace safehouse::test
