// The audit commands against real sessions.
#include <csignal>

#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/daemon_contract.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

// A confined shell that runs one line at a time.
class LiveShell {
 public:
  explicit LiveShell(const World& world, Strings options = {}) : world_(world) {
    auto [ours, theirs] = Must(MakeSocketPair());
    options.insert(options.begin(), {world.prefix + "/bin/safehouse", "run"});
    options.insert(
        options.end(),
        {"--", "bash", "-c",
         "while read -r line; do eval \"$line\" >said 2>&1 </dev/null; printf %03d $?; done"});
    ProcessSpec spec = world.Spec(options);
    spec.descriptors = {theirs.get(), theirs.get()};
    pid_ = Must(StartProcess(spec));
    socket_ = std::move(ours);
    SetSocketTimeout(socket_.get(), 60);
    theirs.Reset();
    EXPECT_TRUE(Succeeded(Run("true")));
  }
  ~LiveShell() {
    socket_.Reset();
    WaitForExit(pid_);
  }

  [[nodiscard]] ProcessOutput Run(const std::string& line) {
    Must(WriteAll(socket_.get(), line + "\n"));
    std::string status(3, ' ');
    EXPECT_EQ(read(socket_.get(), status.data(), 3), 3) << line;
    return {std::stoi(status), world_.Read("said"), ""};
  }

 private:
  const World& world_;
  UniqueFd socket_;
  pid_t pid_;
};

Json AwaitDenial(const World& world, const std::string& target) {
  std::vector<Json> found;
  EXPECT_TRUE(Eventually([&] {
    found = world.Query({"denials", "--session", "last", "--target", target});
    return !found.empty();
  })) << target;
  return found.at(0);
}

void AwaitEnd(const World& world) {
  EXPECT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
}

void ExpectError(const ProcessOutput& output, const std::string& text) {
  EXPECT_EQ(output.status, 125) << output;
  EXPECT_THAT(output.err, HasSubstr(text));
}

class FixingDenials : public EverySettingTest {
 protected:
  void SetUp() override {
    if (kIsDarwin) GTEST_SKIP() << "the system log that denials come from is lossy";
    EverySettingTest::SetUp();
    world.Write("~/data/a b", "a");
    world.Write("~/data/other", "b");
    world.Write("~/.ssh/id_ed25519", "key", 0600);
  }
};
IN_EVERY_SETTING(FixingDenials);

TEST_P(FixingDenials, ThePrintedFixOpensThatPathAlone) {
  {
    LiveShell shell(world);
    EXPECT_TRUE(Refused(shell.Run("cat ~/data/'a b'"), kDeniedErrno));
    const std::string fix = AwaitDenial(world, "~/data")["fix"];
    if (has_fuse()) {
      EXPECT_TRUE(Succeeded(world.Host(fix)));
      EXPECT_TRUE(Succeeded(shell.Run("cat ~/data/'a b'")));
      EXPECT_TRUE(Refused(shell.Run("echo x > ~/data/'a b'"), kDeniedErrno));
      EXPECT_TRUE(Refused(shell.Run("cat ~/data/other"), kDeniedErrno));
      EXPECT_THAT(world.Safehouse({"sessions", "show"}).out,
                  HasSubstr("read ~/data/a b (safehouse allow)"));
      EXPECT_THAT(world.Safehouse({"audit", "export"}).out, HasSubstr("\"kind\":\"grant\""));
    } else {
      ExpectError(world.Host("safehouse allow read ~/data --session last"), "--save project");
    }
  }
  AwaitEnd(world);
  const std::string fix = AwaitDenial(world, "~/data/a b")["fix"];
  EXPECT_TRUE(Refused(world.Confined("cat ~/data/'a b'"), kDeniedErrno));
  EXPECT_TRUE(Succeeded(world.Host(fix)));
  const ProcessOutput later = world.Confined("cat ~/data/'a b'");
  EXPECT_EQ(later.out, "a") << later;
  EXPECT_TRUE(Refused(world.Confined("cat ~/data/other"), kDeniedErrno));
}

TEST_P(FixingDenials, TheWorkPassesUnderTheSuggestedPolicyAndSecretsStayClosed) {
  world.Setup("mkdir ~/many; cd ~/many; touch 1 2 3 4 5 6 7 8");
  const std::string work =
      "s=0; cat ~/data/'a b' || s=1; mkdir -p ~/out && echo x > ~/out/x || s=1;"
      "cat ~/many/{1..8} || s=1; cat ~/.ssh/id_ed25519; ls ~; echo >> ~/.bashrc; exit $s";
  EXPECT_TRUE(Refused(world.Confined(work), kDeniedErrno));
  AwaitEnd(world);
  const Json draft = world.Query({"policy", "suggest"}).at(0);
  EXPECT_EQ(draft["read"], Json({"~/data/a b", "~/many"}));
  EXPECT_EQ(draft["write"], Json::array({"~/out/"}));
  world.Setup("safehouse policy suggest > ~/draft.toml");
  EXPECT_THAT(world.Read("~/draft.toml"), HasSubstr("# warning: not granted: read ~/.ssh"));
  const ProcessOutput again = world.Confined(work, {"--policy", world.Path("~/draft.toml")});
  EXPECT_TRUE(Succeeded(again));
  EXPECT_THAT(again.out, Not(HasSubstr("key")));
  EXPECT_EQ(world.Read("~/out/x"), "x\n");
}

TEST_P(FixingDenials, StopEndsDaemonisedAndStubbornProcesses) {
  LiveShell shell(world);
  EXPECT_TRUE(Succeeded(shell.Run(
      "(setsid bash -c 'trap \"\" TERM; exec 9>held; flock 9; touch ready; exec sleep 600' &)")));
  ASSERT_TRUE(Eventually([&] { return world.Exists("ready"); }));
  EXPECT_TRUE(Exited(world.Host("flock -n -E 42 held true"), 42));
  EXPECT_EQ(world.Query({"sessions", "stop", "last", "--grace", "0"}).at(0)["stopped"], true);
  EXPECT_TRUE(Succeeded(world.Host("flock -n held true")));
  EXPECT_EQ(world.Query({"sessions"}).at(0)["state"], "ended");
}

class RealSessions : public WorldTest {};

TEST_F(RealSessions, KillingTheDaemonDisturbsNothing) {
  if (kIsDarwin) GTEST_SKIP() << "there the daemon is what collects denials";
  {
    LiveShell shell(world);
    EXPECT_TRUE(Refused(shell.Run("echo > ~/before"), kDeniedErrno));
    AwaitDenial(world, "~/before");
    KillAndAwait(Must(RunningDaemon(world.state)));
    EXPECT_TRUE(Refused(shell.Run("for i in 1 2 3; do echo > ~/meanwhile; done"), kDeniedErrno));
    EXPECT_TRUE(Succeeded(shell.Run("echo > in-project")));
    EXPECT_EQ(Must(RunningDaemon(world.state)), 0);
  }
  AwaitEnd(world);
  EXPECT_EQ(AwaitDenial(world, "~/before")["count"], 1);
  EXPECT_EQ(AwaitDenial(world, "~/meanwhile")["count"], 3);
  EXPECT_EQ(world.Query({"audit", "verify"}).at(0)["intact"], true);
}

TEST_F(RealSessions, TheCommandHasNoDaemonForAChildAndCannotReachIt) {
  const ProcessOutput output = world.Safehouse({"run", "--", "perl", "-e", "alarm 20; print wait"});
  EXPECT_EQ(output.out, "-1") << output;
  const ProcessOutput inside = world.Confined("safehouse sessions", {"--add-dirs", world.root});
  EXPECT_THAT(inside.err, HasSubstr("inside a Safehouse session"));
}

TEST_F(RealSessions, ShowTellsWhatRanAndUnderWhichRules) {
  world.Write("private/x", "");
  EXPECT_TRUE(Refused(world.Confined("/usr/bin/env true; cat private/x", {"--deny", "private"}),
                      kDeniedErrno));
  AwaitEnd(world);
  const Json session = world.Query({"sessions", "show", "last"}).at(0);
  EXPECT_EQ(session["workdir"], world.project);
  EXPECT_EQ(session["command"].at(0), "bash");
  EXPECT_EQ(session["guarantees"]["files"], true);
  EXPECT_THAT(session["policy"]["rules"].dump(), HasSubstr("deny ~/project/private (--deny)"));
  if (kIsDarwin) return;
  EXPECT_THAT(session["programs"].dump(), HasSubstr("/env"));
  EXPECT_THAT(session["denials"].dump(), HasSubstr("project/private"));
}

TEST_F(RealSessions, SavingToAProjectApprovesNoOtherEdit) {
  world.Write("~/wanted", "w");
  world.Write("~/sneaked", "s");
  world.Write(".safehouse.toml", "# ours\n[files]\nread = [\n  \"~/sneaked\" # pulled\n]\n");
  const ProcessOutput saved = world.Host("safehouse allow read ~/wanted --save project");
  EXPECT_TRUE(Succeeded(saved));
  EXPECT_THAT(saved.err, HasSubstr("safehouse policy approve"));
  EXPECT_EQ(world.Read(".safehouse.toml"),
            "# ours\n[files]\nread = [\n  \"~/sneaked\", # pulled\n  \"~/wanted\",\n]\n");
  EXPECT_TRUE(Succeeded(world.Confined("cat ~/wanted")));
  EXPECT_TRUE(Refused(world.Confined("cat ~/sneaked"), kDeniedErrno));
  EXPECT_EQ(world.Query({"allow", "read", "~/wanted", "--save", "project"}).at(0)["changed"],
            false);
}

TEST_F(RealSessions, SavingForTheUserFollowsTheirLinkAndLosesNoRacingGrant) {
  world.Write("~/dotfiles/policy.toml", "# mine\n", 0600);
  world.Setup(
      "mkdir -p ~/.config/safehouse ~/{1,2,3,4}; ln -s ~/dotfiles/policy.toml "
      "~/.config/safehouse/; cd ~;"
      "for i in 1 2 3 4; do safehouse allow write $i --save user & done; wait;"
      "safehouse allow connect Example.com:8443 --save user; test -L "
      "~/.config/safehouse/policy.toml");
  EXPECT_THAT(world.Read("~/dotfiles/policy.toml"), HasSubstr("allow = [\"example.com:8443\"]"));
  EXPECT_EQ(world.Setup("ls -l ~/dotfiles/policy.toml").substr(0, 10), "-rw-------");
  EXPECT_TRUE(Succeeded(world.Confined("touch ~/{1,2,3,4}/x")));
}

TEST_F(RealSessions, AllowRefusesWhatItShouldNotOpen) {
  world.Write("~/.ssh/id_ed25519", "key", 0600);
  LiveShell shell(world);
  ASSERT_TRUE(Succeeded(shell.Run("ln -s ~/.ssh/id_ed25519 notes.txt")));
  for (const std::string how : {" --session last", " --save user", " --save project"}) {
    ExpectError(world.Host("safehouse allow read notes.txt" + how), "a session could have made");
    ExpectError(world.Host("safehouse allow read '" + world.state + "/token'" + how), "locked");
    ExpectError(world.Host("safehouse allow write ~/.config/safehouse/policy.toml" + how),
                "locked");
  }
  ExpectError(world.Host("safehouse allow read ~/'*' --save user"), "literally");
  ExpectError(world.Host("safehouse allow read ~/x"), "--session last");
  ExpectError(world.Host("safehouse allow eat ~/x --save user"), "read, write or connect");
  ExpectError(world.Host("safehouse allow connect example.com --session last"),
              "its network is open");
  ExpectError(world.Host("cd ~; safehouse allow read ~/x --save project"), "--workdir");
  EXPECT_FALSE(world.Exists(".safehouse.toml"));
  EXPECT_FALSE(world.Exists("~/.config/safehouse/policy.toml"));
  EXPECT_TRUE(Refused(shell.Run("cat notes.txt"), kDeniedErrno));

  EXPECT_THAT(world.Host("safehouse allow read ~/.ssh/id_ed25519 --save user").err,
              HasSubstr("holds secrets"));
  EXPECT_TRUE(Succeeded(world.Confined("cat ~/.ssh/id_ed25519")));
}

}  // namespace
}  // namespace safehouse::test
