// A refused call waits for the person, and then goes on as if it had never been refused.
#include "tests/e2e/asking/person.h"

namespace safehouse::test {
namespace {

using testing::EndsWith;
using testing::SizeIs;

class Holding : public WorldTest {
 protected:
  void SetUp() override {
    if (const std::string why = WhyUnavailable(Setting::kUserWithFuse); !why.empty())
      GTEST_SKIP() << why;
    world.Write("~/lib/a.txt", "first\n");
    world.Write("~/lib/b.txt", "second\n");
    world.Write("~/other/c.txt", "third\n");
    // So that a test which passes has not merely outwaited a hold.
    Configure("ask.seconds = 600");
  }

  void Configure(const std::string& text) const {
    world.Write("~/.config/safehouse/policy.toml", text + "\n");
  }

  Person person{world};
};

TEST_F(Holding, WithNobodyThereNothingWaitsAndNothingIsAsked) {
  EXPECT_TRUE(Refused(world.Confined("cat ~/lib/a.txt"), EACCES));
  EXPECT_THAT(person.Record(), IsEmpty());
}

TEST_F(Holding, AReadGoesOnAndItsFolderIsAskedAboutOnce) {
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt ~/lib/b.txt; ls ~/lib");
  const Json request = person.Answer("session");
  EXPECT_EQ(person.Await("out"), "first\nsecond\na.txt\nb.txt\ndone\n");
  const std::string folder = world.Path("~/lib");
  EXPECT_EQ(request["process"], "cat");
  EXPECT_EQ(request["workdir"], world.project);
  EXPECT_EQ(request["operation"], "read");
  EXPECT_EQ(request["target"], folder);
  EXPECT_EQ(request["attempted"], folder + "/a.txt");
  EXPECT_THAT(person.Record(), ElementsAre("request " + folder, "answer " + folder + " session"));
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
  EXPECT_EQ(Json::parse(person.Await("~/followed", "\n"))["id"], request["id"]);
  EXPECT_TRUE(Succeeded(world.Safehouse({"audit", "verify"})));
}

TEST_F(Holding, EveryKindOfChangeGoesOn) {
  person.Follow();
  for (const char* change :
       {"echo new >~/lib/new", "echo more >>~/lib/a.txt", "mkdir ~/lib/folder",
        "mv ~/lib/b.txt ~/lib/moved", "rm ~/lib/moved", "mkdir -p ~/made/deep"}) {
    world.Write("out", "");
    person.StartSession("out", change);
    EXPECT_EQ(person.Answer("session")["operation"], "write") << change;
    EXPECT_EQ(person.Await("out"), "done\n") << change;
  }
  EXPECT_EQ(world.Setup("cat ~/lib/{new,a.txt}; ls ~/lib ~/made -1 | grep -v :"),
            "new\nfirst\nmore\na.txt\nfolder\nnew\n\ndeep\n");
}

TEST_F(Holding, AnAnswerThatLetsTheSessionFinishIsAcknowledged) {
  person.Follow();
  // It slows the warden's reply, so that the session is over first.
  person.Start(
      "exec strace -fo /dev/null -e trace=sendmsg -e inject=sendmsg:delay_enter=300ms "
      "safehouse run -- cat ~/lib/a.txt >out");
  person.Answer("session");
  person.Await("out", "first\n");
}

TEST_F(Holding, AFolderThatWasOnlyReadableBecomesWritable) {
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt; echo new >~/lib/new", "--add-dirs-ro ~/lib");
  person.Answer("session");
  EXPECT_EQ(person.Await("out"), "first\ndone\n");
  EXPECT_EQ(world.Read("~/lib/new"), "new\n");
}

TEST_F(Holding, AFoldersSecretsStayClosed) {
  world.Write("~/lib/.env", "TOKEN=hunter2hunter2\n");
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt ~/lib/.env");
  person.Answer("session");
  EXPECT_THAT(person.Await("out"), testing::AllOf(HasSubstr("first\n"), Not(HasSubstr("hunter2"))));
}

TEST_F(Holding, OnceEndsWithTheProgramThatAsked) {
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt ~/lib/b.txt; cat ~/lib/a.txt");
  person.Answer("once");
  person.Answer("no");
  EXPECT_THAT(person.Await("out"),
              testing::MatchesRegex("first\nsecond\ncat: .*Permission denied\ndone\n"));
}

TEST_F(Holding, NoIsRememberedAndRecordedAsADenial) {
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt; cat ~/lib/b.txt");
  person.Answer("no");
  EXPECT_THAT(person.Await("out"), EndsWith("b.txt: Permission denied\ndone\n"));
  EXPECT_THAT(person.Record(), SizeIs(2));
  EXPECT_THAT(world.Query({"denials"}), SizeIs(2));
}

TEST_F(Holding, ProjectAndUserAreSaved) {
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt ~/other/c.txt");
  person.Answer("project");
  person.Answer("user");
  EXPECT_EQ(person.Await("out"), "first\nthird\ndone\n");
  EXPECT_THAT(world.Read(".safehouse.toml"), HasSubstr("lib"));
  EXPECT_THAT(world.Read("~/.config/safehouse/policy.toml"), HasSubstr("~/other"));
  EXPECT_EQ(world.Confined("cat ~/lib/a.txt ~/other/c.txt").out, "first\nthird\n");
}

TEST_F(Holding, ASavedAnswerIsNotReportedAsTheSessionsChange) {
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt; await go");
  person.Answer("project");
  EXPECT_TRUE(Eventually([&] {
    return world.Safehouse({"denials", "--all"}).out.find(".safehouse.toml") != std::string::npos;
  }));
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
}

TEST_F(Holding, ACommitInAnotherRepositoryTakesOneAnswer) {
  world.Setup("cd ~/lib; git init -q; git config user.name A; git config user.email a@example.com");
  person.Follow();
  person.StartSession("out", "cd ~/lib; git add a.txt && git commit -qm one",
                      "--add-dirs-ro ~/lib");
  const Json request = person.Answer("session");
  EXPECT_EQ(request["target"], world.Path("~/lib/.git"));
  EXPECT_THAT(request["cost"], HasSubstr("hooks"));
  EXPECT_EQ(person.Await("out"), "done\n");
  EXPECT_EQ(world.Setup("git -C ~/lib log --format=%s"), "one\n");
}

TEST_F(Holding, ARequestThatTimesOutIsRefusedAndStaysAnswerable) {
  Configure("ask.seconds = 1");
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt; await go; cat ~/lib/a.txt");
  person.Await("out", "Permission denied");
  person.Answer("once");
  world.Write("go", "");
  EXPECT_THAT(person.Await("out"), EndsWith("denied\nfirst\ndone\n"));
}

TEST_F(Holding, OneAnswerSettlesEveryWaitingCallAndOthersGoOnMeanwhile) {
  person.Follow();
  person.StartSession("out", R"(for n in 1 2 3 4; do cat ~/lib/a.txt & done; touch ~/lib/new &
      await go; git init -q; mv .git/hooks/../info .git/moved; cat ~/.gitconfig >/dev/null
      ls -d ~/lib/b.txt >/dev/null && echo alive; wait)");
  ASSERT_TRUE(Eventually([&] {
    const std::vector<Json> requests = world.Query({"requests"});
    return std::ranges::any_of(requests,
                               [](const Json& one) { return one["operation"] == "write"; });
  }));
  world.Write("go", "");
  EXPECT_THAT(person.Await("out", "alive\n"), Not(HasSubstr("first")));
  const Json write = world.Query({"requests"}).back()["operation"] == "write"
                         ? world.Query({"requests"}).back()
                         : world.Query({"requests"}).front();
  ASSERT_TRUE(Succeeded(world.Safehouse({"requests", "answer", write["id"], "session"})));
  EXPECT_THAT(person.Await("out"), EndsWith("alive\nfirst\nfirst\nfirst\nfirst\ndone\n"));
}

TEST_F(Holding, AHeldCallCanBeInterrupted) {
  person.Follow();
  world.Write("wait.py", R"(import os, signal, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit("handled"))
open(os.path.expanduser(sys.argv[1]), sys.argv[2]))");
  for (const char* call : {"~/lib/a.txt r", "~/lib/a.txt w"}) {
    world.Setup("rm -f go out");
    person.StartSession("out", Cat("python3 wait.py ", call, " & await go; kill $!; wait"));
    person.AwaitRequest();
    world.Write("go", "");
    EXPECT_EQ(person.Await("out"), "handled\ndone\n");
    ASSERT_TRUE(Eventually([&] { return world.Query({"requests"}).empty(); }));
  }
}

TEST_F(Holding, ACallIsRefusedWhenTheAnswererDies) {
  const pid_t follower = person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt");
  person.AwaitRequest();
  person.End(follower);
  EXPECT_THAT(person.Await("out"), EndsWith("Permission denied\ndone\n"));
}

TEST_F(Holding, ACallIsRefusedWhenTheDaemonDiesAndItsRequestSurvives) {
  const pid_t follower = person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt; await go; cat ~/lib/a.txt");
  person.AwaitRequest();
  kill(follower, SIGSTOP);  // or it would start another daemon
  KillAndAwait(world.Query({"daemon", "status"})[0]["pid"]);
  person.Await("out", "Permission denied");
  person.Answer("session");
  world.Write("go", "");
  EXPECT_THAT(person.Await("out"), EndsWith("first\ndone\n"));
}

TEST_F(Holding, ProbesSecretsAndDeniesAreNeverAskedAbout) {
  world.Write("~/.ssh/id_ed25519", "key\n");
  world.Write("~/.bashrc", "\n");
  person.Follow();
  for (const char* attempt : {"cat ~/.ssh/id_ed25519", "echo >>~/.bashrc", "cat ~/other/c.txt",
                              "ls ~", "ls ~/.local/state/safehouse"}) {
    EXPECT_TRUE(Refused(world.Confined(attempt, {"--deny", world.Path("~/other")}), EACCES))
        << attempt;
  }
  EXPECT_THAT(person.Record(), IsEmpty());
}

TEST_F(Holding, AFloodRaisesAHandfulOfQuestions) {
  Configure("ask.seconds = 0");
  person.Follow();
  world.Write("flood.py", R"(import os
for n in range(100_000):
    if n % 5000 == 0:
        print(f"at {n}.", flush=True)
    try:
        os.mkdir(os.path.expanduser(f"~/new-{n}"))
    except PermissionError:
        pass
)");
  person.StartSession("out", "python3 flood.py");
  // In steps, since each wait has a deadline.
  for (int count = 0; count < 100'000; count += 5000) person.Await("out", Cat("at ", count, "."));
  EXPECT_THAT(person.Await("out"), testing::EndsWith("at 95000.\ndone\n"));
  EXPECT_THAT(person.Record(), SizeIs(8));
}

TEST_F(Holding, ASocketIsGrantedAlsoAfterItsServerHasRestarted) {
  world.Write("serve.py", R"(import os, socket, sys
path = os.path.expanduser("~/run/db.sock")
os.makedirs(os.path.dirname(path), exist_ok=True)
server = socket.socket(socket.AF_UNIX)
server.bind(path + sys.argv[1])
server.listen()
os.rename(path + sys.argv[1], path)
print("listening", flush=True)
while True:
    server.accept()[0].sendall(sys.argv[1].encode())
)");
  world.Write("call.py", R"(import os, socket
client = socket.socket(socket.AF_UNIX)
code = client.connect_ex(os.path.expanduser("~/run/db.sock"))
print(os.strerror(code) if code else client.recv(9).decode())
)");
  person.Start("exec python3 serve.py one >server");
  person.Await("server", "listening");
  person.Follow();
  person.StartSession("out", "python3 call.py; python3 call.py; await go; python3 call.py");
  EXPECT_EQ(person.Answer("once")["target"], world.Path("~/run/db.sock"));
  person.Answer("session");
  person.Await("out", "one\none\n");
  person.Start("exec python3 serve.py two >server2");
  person.Await("server2", "listening");
  world.Write("go", "");
  EXPECT_EQ(person.Await("out"), "one\none\ntwo\ndone\n");
}

TEST(WithoutFuse, AFileRequestOffersToSaveTheGrant) {
  if (const std::string why = WhyUnavailable(Setting::kUserWithoutFuse); !why.empty())
    GTEST_SKIP() << why;
  const World world(Setting::kUserWithoutFuse);
  world.Write("~/lib/a.txt", "first\n");
  Person person(world);
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt; await never");
  person.Await("out", "cat: ");
  const Json request = person.AwaitRequest();
  EXPECT_EQ(request["next_launch"], true);
  EXPECT_TRUE(Exited(world.Safehouse({"requests", "answer", request["id"], "session"}), 125,
                     "choose one of: project, user, no"));
  EXPECT_TRUE(Exited(world.Safehouse({"requests", "answer", request["id"], "project"}), 0,
                     "from the next launch on"));
  EXPECT_EQ(world.Confined("cat ~/lib/a.txt").out, "first\n");
}

}  // namespace
}  // namespace safehouse::test
