// What a program can do from inside a session: look and ask, and never answer.
#include "lib/base/paths.h"
#include "sandbox/guard/inside_request.h"
#include "tests/e2e/asking/person.h"

namespace safehouse::test {
namespace {

class Inside : public WorldTest {
 protected:
  void SetUp() override {
    world.Write("~/lib/a.txt", "first\n");
    world.Write("~/.ssh/id_ed25519", "key\n");
  }

  Person person{world};
};

TEST_F(Inside, WhyAnswersForThisSession) {
  const Strings granted{"--add-dirs-ro", world.Path("~/lib")};
  EXPECT_TRUE(
      Exited(world.Confined("safehouse why read ~/lib/a.txt", granted), 0, "allowed: read"));
  EXPECT_TRUE(Exited(world.Confined("safehouse why read ~/lib/a.txt"), 1, "closed unless granted"));
  EXPECT_TRUE(Exited(world.Confined("safehouse why read ~/lib --session 0123456789ab"), 125,
                     "a session can see only itself"));
}

TEST_F(Inside, DenialsAreThoseOfThisSessionAlone) {
  ASSERT_TRUE(Refused(world.Confined("cat ~/.ssh/id_ed25519"), kDeniedErrno));
  // On macOS the report arrives a moment later.
  const ProcessOutput output = world.Confined(R"(cat ~/lib/a.txt 2>/dev/null
      until safehouse denials | grep -q lib/a.txt; do sleep 0.01; done; safehouse denials --json)");
  ASSERT_TRUE(Succeeded(output));
  EXPECT_EQ(Json::parse(output.out)["target"], world.Path("~/lib/a.txt"));
}

TEST_F(Inside, AskWithNobodyThereFailsAtOnceAndLeavesItsRequest) {
  person.StartSession(
      "out", R"(safehouse ask read ../lib --reason $'The \e[31mtypes'; echo status $?; await go)");
  EXPECT_THAT(person.Await("out", "status 1\n"), HasSubstr("safehouse requests answer "));
  const Json request = person.AwaitRequest();
  EXPECT_EQ(request["target"], world.Path("~/lib"));
  EXPECT_EQ(request["reason"], "The \x1b[31mtypes");
  EXPECT_THAT(world.Safehouse({"requests"}).out, HasSubstr(R"(it says  "The \x1b[31mtypes")"));
}

TEST_F(Inside, AskWaitsForTheAnswer) {
  if (kIsDarwin || !WhyUnavailable(Setting::kUserWithFuse).empty())
    GTEST_SKIP() << "it needs live grants";
  person.Follow();
  person.StartSession("out",
                      R"(safehouse ask read ~/lib --reason types >/dev/null && cat ~/lib/a.txt
      safehouse ask read ~/.ssh/id_ed25519 --reason push; echo status $?)");
  EXPECT_EQ(person.Answer("once")["sensitive"], false);
  EXPECT_EQ(person.Answer("no")["sensitive"], true);
  EXPECT_THAT(person.Await("out"),
              testing::MatchesRegex("first\n.*the person said no.*status 1\ndone\n"));
}

TEST_F(Inside, AskBringsUpARequestThatHasTimedOut) {
  if (kIsDarwin) GTEST_SKIP() << "there a refused file raises no request for certain";
  world.Write("~/.config/safehouse/policy.toml", "ask.seconds = 1\n");
  person.Follow();
  person.StartSession(
      "out",
      "cat ~/lib/a.txt; await go; safehouse ask read ~/lib/a.txt --reason types; await never");
  const Json first = person.AwaitRequest();
  world.Write("go", "");
  person.Await("out", "not granted");
  const Json again = person.AwaitRequest();
  EXPECT_EQ(again["id"], first["id"]);
  EXPECT_EQ(again["reason"], "types");
  EXPECT_GT(again["expires"], first["expires"]);
}

TEST_F(Inside, ANoToAFileIsNotAskedAgainAsItsFolder) {
  if (kIsDarwin) GTEST_SKIP() << "there a refused file never waits";
  person.Follow();
  person.StartSession("out", "safehouse ask read ~/lib/a.txt --reason types; cat ~/lib/a.txt");
  person.Answer("no");
  EXPECT_THAT(person.Await("out"), testing::Not(HasSubstr("first")));
  EXPECT_THAT(person.Record(), testing::SizeIs(2));
}

TEST_F(Inside, AYesToAFolderIsNoYesToWhatIsDeniedInIt) {
  if (kIsDarwin || !WhyUnavailable(Setting::kUserWithFuse).empty())
    GTEST_SKIP() << "it needs live grants";
  world.Write("~/lib/private/b.txt", "second\n");
  person.Follow();
  person.StartSession("out", "cat ~/lib/a.txt; safehouse ask read ~/lib/private --reason x",
                      "--deny ~/lib/private");
  person.Answer("session");
  EXPECT_THAT(person.Answer("no")["cost"], HasSubstr("It overrides deny ~/lib/private"));
  EXPECT_THAT(person.Await("out"), HasSubstr("first\nnot granted"));
}

TEST_F(Inside, AskRaisesNoQuestionForWhatIsAllowedOrLocked) {
  EXPECT_TRUE(Exited(world.Confined("safehouse ask write . --reason x"), 0, "already allowed"));
  EXPECT_TRUE(
      Exited(world.Confined(Cat("safehouse ask read ", ShellQuote(world.state), " --reason x")), 1,
             "a session cannot touch what governs it"));
  EXPECT_TRUE(Exited(world.Confined("safehouse ask read ~/lib"), 125, "--reason"));
  EXPECT_TRUE(Exited(world.Safehouse({"ask", "read", "/srv", "--reason", "x"}), 125,
                     "only inside a session"));
  EXPECT_THAT(person.Record(), IsEmpty());
}

TEST_F(Inside, NoSessionCanAnswerEvenWithAllOfHome) {
  person.StartSession("out", "safehouse ask read ~/lib --reason x; await never");
  const Json request = person.AwaitRequest();
  const std::string id = request["id"];
  const Strings wide{"--add-dirs", world.home, "--enable", "host-sockets"};
  for (const std::string& command :
       {Cat("safehouse requests answer ", id, " user"), Cat("safehouse requests"),
        Cat("env -u SAFEHOUSE_SESSION safehouse requests answer ", id, " user")}) {
    EXPECT_TRUE(Exited(world.Confined(command, wide), 125)) << command;
  }
  // The message that the control socket takes, sent to each socket that might take it.
  v1::ControlRequest control;
  control.mutable_answer()->set_id(id);
  control.mutable_answer()->set_choice(v1::CHOICE_USER);
  world.Write("answer.bin", control.SerializeAsString());
  world.Write("send.py", R"(import os, socket, struct, sys
data = open("answer.bin", "rb").read()
peer = socket.socket(socket.AF_UNIX)
os.chdir(os.path.dirname(sys.argv[1]))
peer.connect(os.path.basename(sys.argv[1]))
peer.sendall(struct.pack("=I", len(data)) + data)
print(peer.recv(999))
)");
  const std::string control_socket =
      world.Setup(Cat("ls ", ShellQuote(world.state), "/sessions/",
                      request["session"].get<std::string>(), "*.sock"));
  const std::string send = Cat("python3 send.py ", ShellQuote(Trim(control_socket)));
  EXPECT_TRUE(Refused(world.Confined(send, wide), {EACCES, EPERM, ENOENT}));
  EXPECT_TRUE(Succeeded(world.Confined("python3 send.py \"${SAFEHOUSE_DENIALS%/*}/warden\"")));
  EXPECT_EQ(person.AwaitRequest()["id"], id);
  ASSERT_TRUE(Succeeded(world.Host(send)));
  EXPECT_TRUE(Eventually([&] { return world.Query({"requests"}).empty(); }));
}

TEST_F(Inside, OversizedAndMalformedMessagesAreRefusedAndTheWardenGoesOn) {
  world.Write("send.py", R"(import os, socket, struct
os.chdir(os.path.dirname(os.environ["SAFEHOUSE_DENIALS"]))
for message in struct.pack("=I", 1 << 25), struct.pack("=I", 3) + b"\xff\xff\xff", struct.pack("=I", 0):
    peer = socket.socket(socket.AF_UNIX)
    peer.connect("warden")
    peer.sendall(message)
    print(peer.makefile("rb").read())
)");
  const ProcessOutput output = world.Confined("python3 send.py && safehouse why write .");
  EXPECT_TRUE(Succeeded(output));
  EXPECT_THAT(output.out, testing::MatchesRegex(".*too long.*malformed.*malformed.*allowed.*"));
}

TEST_F(Inside, APolicyCanSwitchAskingOff) {
  world.Write(".safehouse.toml", "ask.enabled = false\n");
  person.Follow();
  EXPECT_TRUE(Refused(world.Confined("cat ~/lib/a.txt"), kDeniedErrno));
  EXPECT_TRUE(Exited(world.Confined("safehouse ask read ~/lib --reason x"), 1, "asking is off"));
  EXPECT_THAT(person.Record(), IsEmpty());
}

TEST(InsideRequests, LsofIsAskedOnlyAboutPorts) {
  const auto passes = [](std::string_view arguments) {
    v1::InsideRequest request;
    for (const std::string& word : SplitList(arguments, ' '))
      request.mutable_ports()->add_lsof_arguments(word);
    return ReadInsideRequest(request.SerializeAsString()).has_value();
  };
  for (const char* arguments :
       {"-ti :3000", "-i", "-t -i:80,8000-8010", "-nP -i4TCP:80 -sTCP:LISTEN", "-i tcp:80 -t",
        "-wni :80 -s TCP:LISTEN", "-i:80 -Fp"}) {
    EXPECT_TRUE(passes(arguments)) << arguments;
  }
  for (const char* arguments :
       {"-t", "-i -p1", "-i /etc", "-i@example.test", "-i -r", "-i +D /", "-i -Db/tmp/file",
        "-i:80 :81", "-i tcp", "-i:80 -", "-i -- :80", "-i :", "-i -s /a:b"}) {
    EXPECT_FALSE(passes(arguments)) << arguments;
  }
}

TEST(InsideRequests, OnlyPlainWebUrlsPass) {
  const auto passes = [](const std::string& url) {
    v1::InsideRequest request;
    request.mutable_open()->set_url(url);
    return ReadInsideRequest(request.SerializeAsString()).has_value();
  };
  for (const char* url :
       {"https://example.com", "http://localhost:3000/a?b=c#d", "http://[::1]:80/"}) {
    EXPECT_TRUE(passes(url)) << url;
  }
  for (const char* url :
       {"file:///etc/passwd", "javascript:x", "--help", "https://", "https://a.test\\@b.test",
        "https://claude.ai@evil.test/", "https://a.test/ b", "https://a.test/\x1b[2J"}) {
    EXPECT_FALSE(passes(url)) << url;
  }
  EXPECT_FALSE(passes("https://a.test/" + std::string(kMaxUrlBytes, 'x')));
  const std::string login = "https://auth.openai.com/oauth/authorize?state=1&redirect_uri=";
  EXPECT_TRUE(IsLoginPage("codex", login + "http%3A%2F%2Flocalhost%3A1455%2Fauth%2Fcallback"));
  for (const char* next : {"https://evil.test", "http://localhost%26@evil.test",
                           "http://localhost&redirect%5Furi=https://evil.test"}) {
    EXPECT_FALSE(IsLoginPage("codex", login + next)) << next;
  }
  EXPECT_FALSE(IsLoginPage("codex", "https://auth.openai.com/oauth/authorize/../../x"));
  EXPECT_FALSE(IsLoginPage(
      "codex", "https://auth.openai.com/oauth/authorize?a#&redirect_uri=http://localhost"));
  EXPECT_FALSE(IsLoginPage("gemini", "https://auth.openai.com/oauth/authorize"));
}

}  // namespace
}  // namespace safehouse::test
