#include <csignal>
#include <thread>

#include "common/platform.h"
#include "common/quoting.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

// server.py, for the length of a test.
class LoopbackServer {
 public:
  LoopbackServer(const std::string& python, const char* mode, const std::string& folder)
      : pid_(Must(
            StartProcess({.arguments = {python, SourcePath("tests/team/server.py"), mode, folder},
                          .descriptors = {-1, -1, STDERR_FILENO}}))) {
    EXPECT_TRUE(Eventually([&] { return FileType(folder + "/port") != 0; }));
    port = ReadFile(folder + "/port").value_or("1");
  }
  LoopbackServer(const LoopbackServer&) = delete;
  ~LoopbackServer() {
    kill(pid_, SIGKILL);
    WaitForExit(pid_);
  }

  std::string port;

 private:
  pid_t pid_;
};

// The lead works in $SET with the key $KEY. The world's user is a member.
class TeamTest : public WorldTest {
 protected:
  void SetUp() override {
    world.environment["ROOT"] = world.root;
    world.environment["SET"] = world.root + "/acme";
    world.environment["KEY"] = world.root + "/key";
    world.Setup("safehouse team init $SET && safehouse team keygen $KEY");
    world.Write("~/vault/a", "vault");
    world.Write("~/sdk/a", "sdk");
  }

  void Sign(int version, const std::string& rules) const {
    world.Write(world.root + "/acme/team.toml",
                Cat("name = 'acme'\nversion = ", version, "\n", rules));
    world.Setup("safehouse team sign $SET --key $KEY");
  }
  void Join() const { world.Setup("safehouse team join $SET --key $KEY.pub"); }
  Json Status() const { return world.Query({"team", "status"}).at(0); }

  // What a session that was granted HOME can read.
  std::string Readable(const std::string& prefix = {}) const {
    return world.Setup(prefix +
                       " safehouse run --add-dirs-ro ~ -- sh -c 'cat ~/vault/a ~/sdk/a; true'");
  }

  // Stands for time passing.
  void Rewind(const std::string& sql) const {
    world.Setup(Cat("safehouse daemon stop && sqlite3 ", ShellQuote(world.state), "/safehouse.db ",
                    ShellQuote(sql)));
  }
};

constexpr const char* kLocksVault = "locked.files.deny = ['~/vault']\nlocked.forbid = ['docker']\n";
constexpr const char* kLocksSdk = "locked.files.deny = ['~/sdk']\n";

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
  std::optional<LoopbackServer> server(std::in_place, "python3", "https", world.root + "/web");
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
  EXPECT_THAT(world.Setup("safehouse why read ~/vault/a || true"), HasSubstr("team acme v1"));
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

TEST_F(TeamTest, TheCeilingHoldsAgainstOptionsFilesAndSeatbeltText) {
  world.Setup("safehouse run -- true");
  Sign(7, kLocksVault);
  Join();
  world.Write("file.sb", "(allow file-read* (home-subpath \"/vault\"))");
  world.Write("wide.sb", "(allow file-read* file-write* (subpath HOME_DIR))");
  world.Write("mach.sb", "(allow mach-lookup)");
  world.Write("~/p.toml", "files.read = ['~/vault']");
  world.Write(".safehouse", "add-dirs=~/vault\n");
  for (const char* command :
       {"safehouse run --enable docker true", "safehouse run --add-dirs-ro ~/vault true",
        "SAFEHOUSE_ADD_DIRS=~/vault safehouse run true", "safehouse run --workdir ~/vault true",
        "safehouse run --policy ~/p.toml true", "safehouse run --trust-workdir-config true",
        "safehouse run --append-profile file.sb true",
        "safehouse profile --target darwin --append-profile file.sb",
        "safehouse profile --target darwin --append-profile mach.sb",
        "mkdir sub && cd sub && cp ~/p.toml .safehouse.toml && safehouse policy approve --yes"}) {
    const ProcessOutput output = world.Host(command);
    EXPECT_EQ(output.status, 125) << command;
    EXPECT_THAT(output.err, HasSubstr("team acme v7")) << command;
  }
  if (IsolateMachine()) {  // only then is this HOME the account's
    EXPECT_EQ(
        world
            .Host(Cat("mkdir $ROOT/h; real=~; export SAFEHOUSE_STATE_DIR=", ShellQuote(world.state),
                      " HOME=$ROOT/h; safehouse run --add-dirs-ro $real cat $real/{vault,sdk}/a"))
            .out,
        "sdk");
  }
  world.Setup("ln -s ~/vault ~/door");
  EXPECT_EQ(world.Host("safehouse run --add-dirs-ro ~/door cat ~/door/a").out, "");
  EXPECT_EQ(world.Confined("cat ~/vault/a ~/sdk/a", {"--append-profile", "wide.sb"}).out, "sdk");
}

TEST_F(TeamTest, TheCeilingHoldsAgainstLiveAndSavedGrants) {
  Sign(7, kLocksVault);
  Join();
  EXPECT_THAT(world.Host("safehouse allow read ~/vault --save user").err,
              HasSubstr("team acme v7"));
  EXPECT_FALSE(world.Exists("~/.config/safehouse/policy.toml"));
  if (kIsDarwin) return;
  const ProcessOutput live = world.Host(R"(
    safehouse run -- sh -c 'touch up; until [ -e go ]; do sleep 0.02; done; cat ~/vault/a' &
    until [ -e up ]; do sleep 0.02; done
    safehouse allow read ~/vault/a --session last; touch go; wait)");
  EXPECT_THAT(live.err, HasSubstr("team acme v7"));
  EXPECT_EQ(live.out, "");
}

TEST_F(TeamTest, RulesForARepositoryFollowTheRemoteThatWasPinned) {
  Sign(1,
       "[[repository]]\nremote = 'example.com/acme/app'\nlocked.files.deny = ['~/vault']\n"
       "[[repository]]\nremote = 'example.com/acme/sdk'\nfiles.read = ['~/sdk']\n");
  Join();
  world.Setup("git init -q && git remote add origin git@example.com:acme/app.git");
  EXPECT_EQ(Readable(), "sdk");
  world.Setup(
      "git remote set-url origin https://example.com/acme/sdk && git init -q nested && "
      "git -C nested remote add origin https://example.com/acme/sdk");
  EXPECT_EQ(Readable(), "sdk");
  EXPECT_TRUE(Refused(world.Confined("cat ~/sdk/a")));
  EXPECT_TRUE(Refused(world.Host("cd nested && safehouse run -- cat ~/sdk/a")));
  EXPECT_THAT(world.Setup("safehouse policy approve --yes"),
              HasSubstr("https://example.com/acme/sdk"));
  EXPECT_EQ(world.Confined("cat ~/sdk/a").out, "sdk");
}

constexpr const char* kLocksBilling =
    "[[repository]]\nremote = 'example.com/acme/billing'\nfiles.read = ['~/sdk']\n"
    "locked.files.deny = ['./customers']\n";
constexpr const char* kMakeBilling = R"(mkdir -p ~/work/billing/{customers,sub} && cd ~/work/billing
    printf closed > customers/c && printf open > o && git init -q
    git remote add origin https://example.com/acme/billing)";

TEST_F(TeamTest, LocksHoldFromAnywhereInARepository) {
  world.Setup(
      Cat(kMakeBilling, "\ngit commit -qm first --allow-empty; git worktree add -q ../tree"));
  const auto in_billing = [&](const std::string& script) {
    return world.Host("cd ~/work/billing; " + script);
  };
  const Strings routes{
      "cd sub; safehouse run --add-dirs .. -- cat ../customers/c ../o",
      "safehouse run --workdir= --add-dirs . -- cat customers/c o",
      "cd ~/sdk; safehouse run --add-dirs-ro ~/work/billing -- cat ~/work/billing/{customers/c,o}",
      "cd ../tree; safehouse run -- cat ../billing/{customers/c,o}"};
  for (const std::string& route : routes) EXPECT_EQ(in_billing(route).out, "closedopen") << route;
  Sign(1, "locked.files.deny = ['./customers']\n");
  Join();
  for (int version = 1; version <= 2; ++version) {
    if (version == 2) Sign(version, kLocksBilling);
    world.Setup("safehouse team sync");
    for (const std::string& route : routes) EXPECT_EQ(in_billing(route).out, "open") << route;
    EXPECT_THAT(in_billing("cd customers; safehouse run -- cat c").err,
                HasSubstr("forbidden by team acme"));
  }
  EXPECT_TRUE(Refused(in_billing("cd sub; safehouse run -- cat ~/sdk/a"))) << "it only restricts";
  EXPECT_EQ(in_billing("safehouse run -- cat ~/sdk/a").out, "sdk");
  EXPECT_EQ(in_billing("git init -q sub; " + routes[0]).out, "open");
  EXPECT_EQ(in_billing("rm -rf .git; " + routes[0]).out, "open");
}

TEST_F(TeamTest, AProjectFileAboveTheWorkdirIsPointedOut) {
  world.Setup(kMakeBilling);
  const std::string below = "cd ~/work/billing/sub; safehouse run -- true";
  EXPECT_THAT(world.Host(below).err, Not(HasSubstr("does not apply")));
  world.Write("~/work/billing/.safehouse.toml", "files.deny = ['./customers']\n");
  EXPECT_THAT(world.Host(below).err, HasSubstr("billing/.safehouse.toml does not apply"));
  EXPECT_THAT(world.Host("cd ~/work/billing; safehouse run -- true").err,
              Not(HasSubstr("does not apply")));
}

TEST_F(TeamTest, RemovingARemoteShedsNoLockUntilThatIsApproved) {
  Sign(1, kLocksBilling);
  Join();
  world.Setup(Cat(kMakeBilling, "\ncd ~/work; safehouse run -- true"));
  world.Setup("cd ~/work/billing; safehouse run -- git remote remove origin");
  ASSERT_EQ(world.Setup("git -C ~/work/billing remote"), "");
  const std::string read = "cd ~/work/billing; safehouse run -- cat customers/c o";
  EXPECT_EQ(world.Host(read).out, "open");
  EXPECT_THAT(world.Setup("safehouse policy approve --yes ~/work/billing"),
              HasSubstr("leave behind the git remote https://example.com/acme/billing"));
  EXPECT_EQ(world.Host(read).out, "closedopen");
}

TEST_F(TeamTest, ForbiddingWideReadHoldsAgainstLiveGrants) {
  if (kIsDarwin) GTEST_SKIP() << "macOS has no live grants for files";
  Sign(7, "locked.forbid = ['wide-read']\n");
  Join();
  const ProcessOutput live = world.Host(R"(
    safehouse run -- sh -c 'touch up; until [ -e go ]; do sleep 0.02; done; cat ~/vault/a ~/sdk/a' &
    until [ -e up ]; do sleep 0.02; done
    for grant in "read $HOME" "write $HOME" "read /" "read $HOME/sdk"; do
      safehouse allow $grant --session last 2>&1 | grep -c 'forbidden by team acme v7'
    done; touch go; wait)");
  EXPECT_EQ(live.out, "1\n1\n1\n0\nsdk") << live;
}

TEST_F(TeamTest, ASecretForAHostOffTheLockedAllowlistIsRefused) {
  Sign(7, "locked.network.allow = ['in.example.test']\n");
  Join();
  world.Setup(R"(for name in in out; do
    echo value | safehouse secret set $name --store=file --env KEY --host $name.example.test; done)");
  const ProcessOutput refused = world.Confined("true", {"--secret=out"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("(--secret out) is forbidden by team acme v7"));
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--secret=in"})));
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
    const auto started = std::chrono::steady_clock::now();
    world.Setup("safehouse team sync nobody || true");
    const auto round_trip = std::chrono::steady_clock::now() - started;
    const pid_t sync = Must(StartProcess(world.Spec({"safehouse", "team", "sync"})));
    std::this_thread::sleep_for(round_trip * version / 2);
    kill(daemon, SIGKILL);
    kill(-sync, SIGKILL);
    WaitForExit(sync);
    const int in_force = Status()["version"];
    EXPECT_THAT(in_force, ::testing::AnyOf(version - 1, version));
    EXPECT_EQ(Readable(), in_force % 2 == 0 ? "sdk" : "vault");
    world.Setup("safehouse team sync");
  }
  EXPECT_TRUE(Succeeded(world.Safehouse({"audit", "verify"})));
}

TEST_F(TeamTest, AuditRecordsReachAnOtlpReceiverThroughAnOutageAndARestart) {
  const std::string python = BuildPath("otlp/bin/python");
  if (FileType(python) == 0)
    GTEST_SKIP() << "run scripts/install-otlp for the official definitions";
  world.Setup(
      "mkdir $ROOT/otlp && touch $ROOT/otlp/refuse && safehouse run -- echo before-joining");
  const LoopbackServer receiver(python, "otlp", world.root + "/otlp");
  const std::string url = Cat("http://localhost:", receiver.port);
  Sign(1, Cat("[export]\nendpoint = '", url, "'\nheaders = { X-Token = 'team' }\n"));
  Join();
  EXPECT_THAT(world.Setup("safehouse team status"),
              HasSubstr(Cat("your audit log to ", url, "/v1/logs")));
  EXPECT_TRUE(Refused(world.Confined("cat ~/vault/a")));
  ASSERT_TRUE(
      Eventually([&] { return Status()["export"]["error"] == "the receiver answered HTTP 503"; }));
  kill(world.Query({"daemon", "status"}).at(0)["pid"], SIGKILL);
  world.Setup(
      Cat("rm $ROOT/otlp/refuse && safehouse team export ", url, "/own --header X-Token=own"));
  world.Setup("safehouse sessions");
  ASSERT_TRUE(Eventually([&] {
    const std::vector<Json> status = world.Query({"team", "status"});
    return status.at(0)["export"]["waiting"] == 0 && status.at(1)["waiting"] == 0;
  }));

  const std::string received = world.Read(world.root + "/otlp/received");
  EXPECT_THAT(received, Not(HasSubstr("before-joining")));
  std::set<int> sequences;
  Strings denied;
  for (const std::string_view line : SplitLines(received)) {
    const Json record = Json::parse(line);
    EXPECT_EQ(record["service.name"], "safehouse");
    EXPECT_EQ(record["path"], record["token"] == "own" ? "/own" : "/v1/logs");
    if (record["token"] == "team") sequences.insert(record["safehouse.sequence"].get<int>());
    if (record["event"] == "safehouse.denial") denied.push_back(record["target"]);
  }
  if (!kIsDarwin) {
    EXPECT_THAT(denied, ::testing::Contains(HasSubstr(world.Path("~/vault"))));
  }
  ASSERT_THAT(sequences, Not(IsEmpty()));
  EXPECT_EQ(sequences.size(), *sequences.rbegin() - *sequences.begin() + 1) << "a gap";
  EXPECT_THAT(received, ::testing::AllOf(HasSubstr("team.join"), HasSubstr("\"/own\"")));
  EXPECT_EQ(world.Safehouse({"team", "export", "http://example.com"}).status, 125);
}

TEST(Enrolment, BindsEveryDaemonOfTheMachineAndCannotBeLeft) {
  if (!IsolateMachine()) GTEST_SKIP() << "needs root on Linux, for an /etc of its own";
  const auto as_root = [](const std::string& script) {
    return Must(CaptureProcess({{"bash", "-ec", script}}));
  };
  const ScratchDirectory layers;
  const ProcessOutput mounted = as_root(Cat(
      "cd ", layers.path(),
      "; mount -t tmpfs tmpfs $PWD; cd $PWD; mkdir up work\n"
      "mount -t overlay overlay -o lowerdir=/etc,upperdir=up,workdir=work /etc; cd /; umount -l ",
      layers.path()));
  if (mounted.status != 0) GTEST_SKIP() << "cannot lay an overlay on /etc: " << mounted.err;
  const std::shared_ptr<void> unmount(nullptr, [&](void*) { as_root("umount -l /etc"); });

  const World world;
  world.Write("~/.aws/credentials", "secret");
  world.Setup(
      "safehouse team init ~/acme && safehouse team keygen ~/key && safehouse team sign ~/acme "
      "--key ~/key");
  const std::string read = "safehouse run --add-dirs-ro ~/.aws -- cat ~/.aws/credentials";
  EXPECT_EQ(world.Setup(read), "secret");
  const std::string file = "/etc/safehouse/teams/acme.toml";
  const std::string enrolment = Cat("source = '", world.home, "/acme'\nkey = '",
                                    Trim(world.Setup("tail -1 ~/key.pub")), "'\n");
  ASSERT_EQ(as_root("mkdir -m 755 /etc/safehouse /etc/safehouse/teams").status, 0);
  PutFile(file, enrolment);

  EXPECT_THAT(world.Host(read).err, HasSubstr("forbidden by team acme v1"));
  EXPECT_THAT(
      world.Host(Cat("export SAFEHOUSE_STATE_DIR=~/fresh; ", read, "; safehouse daemon stop")).err,
      HasSubstr("forbidden by team acme v1"));
  EXPECT_THAT(world.Safehouse({"team", "leave", "acme"}).err, HasSubstr("enrolled in team acme"));
  EXPECT_THAT(world
                  .Host("safehouse team keygen ~/mine && safehouse team init --name acme ~/fake && "
                        "safehouse team sign ~/fake --key ~/mine && safehouse team join ~/fake "
                        "--key ~/mine.pub")
                  .err,
              HasSubstr("with another key"));
  PutFile(file, enrolment + "min_version = 2\n");
  EXPECT_THAT(world.Confined("true").err, HasSubstr("older than the min_version 2"));
  chmod(file.c_str(), 0666);
  EXPECT_THAT(world.Confined("true").err, HasSubstr("others than root can change it"));
  unlink(file.c_str());
  EXPECT_EQ(world.Setup(read), "secret");
}

}  // namespace
}  // namespace safehouse::test
