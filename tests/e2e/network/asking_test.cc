// Under an allowlist, a connection to a host that is not listed waits for the person.
#include "tests/e2e/asking/person.h"
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

class HeldHosts : public OnlineWorld {
 protected:
  void SetUp() override {
    OnlineWorld::SetUp();
    if (IsSkipped()) return;
    world.Write("~/.config/safehouse/policy.toml",
                "network.mode = 'allowlist'\nask.seconds = 600\n");
  }

  Person person{world};
};

TEST_F(HeldHosts, TheGatewaysRefusalSaysHowToAsk) {
  EXPECT_THAT(world.Confined("curl -s api.example.test").out,
              HasSubstr("safehouse ask connect api.example.test:80 --reason"));
  EXPECT_THAT(person.Record(), IsEmpty());
}

TEST_F(HeldHosts, EveryWayOutIsHeldAndGoesOnOnceOrForTheSession) {
  person.Follow();
  Strings ways{"api.example.test", "--cacert ca.pem https://api.example.test",
               "-p api.example.test", "-x socks5h://${ALL_PROXY#*//} api.example.test"};
  if (!kIsDarwin)
    ways.insert(ways.end(), {"--noproxy '*' api.example.test:8080", "localhost:5432"});
  for (const std::string& way : ways) {
    world.Write("out", "");
    person.StartSession("out", Cat("for _ in 1 2 3; do curl -sS ", way, "; done"));
    // Where the gateway cannot tell programs apart, once lasts for some seconds.
    if (!kIsDarwin) {
      EXPECT_EQ(person.Answer("once")["process"], "curl") << way;
    }
    person.Answer("session");
    EXPECT_THAT(person.Await("out"), testing::MatchesRegex("(hello from [a-z.:0-9]+\n){3}done\n"))
        << way;
  }
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
}

TEST_F(HeldHosts, NothingLeavesBeforeAYes) {
  person.Follow();
  person.StartSession("out", "curl -s api.example.test; curl -s api.example.test");
  EXPECT_EQ(person.Answer("no")["target"], "api.example.test:80");
  EXPECT_THAT(person.Await("out"), HasSubstr("api.example.test:80 is blocked"));
  EXPECT_EQ(internet->Seen(), "");
  EXPECT_EQ(AwaitDenial("connect api.example.test:80")["operation"], "connect");
  EXPECT_EQ(person.Record().size(), 2U);
}

TEST_F(HeldHosts, AskGrantsAHostAndProjectSavesIt) {
  person.Follow();
  person.StartSession(
      "out", "safehouse ask connect api.example.test --reason docs && curl -s api.example.test");
  person.Answer("project");
  EXPECT_EQ(person.Await("out"),
            "granted: connect api.example.test\nhello from api.example.test\ndone\n");
  EXPECT_EQ(world.Confined("curl -s api.example.test").out, "hello from api.example.test\n");
}

TEST_F(HeldHosts, ADeniedHostIsNotAskedAbout) {
  world.Write(".safehouse.toml", "network.deny = ['api.example.test']\n");
  person.Follow();
  EXPECT_THAT(world.Confined("curl -s api.example.test").out, HasSubstr("is blocked"));
  EXPECT_THAT(person.Record(), IsEmpty());
}

TEST_F(HeldHosts, TheEditorIsFoundAndReachedOnlyWithItsFeature) {
  const pid_t editor = person.Start("exec sleep 600");
  const auto announce = [&](int port, const std::string& folder) {
    world.Write(Cat("~/.claude/ide/", port, ".lock"),
                Json{{"pid", editor}, {"workspaceFolders", {folder}}, {"transport", "ws"}}.dump());
  };
  announce(kMachineServicePort, world.project);
  announce(5433, world.Path("~/elsewhere"));
  const std::string reach = Cat("curl -sf localhost:", kMachineServicePort);
  EXPECT_TRUE(RefusedOnRecord(world, world.Confined(reach), "connect", "localhost:5432"));
  EXPECT_EQ(world.Confined(reach, {"--enable=ide"}).out, "hello from localhost:5432\n");
  EXPECT_TRUE(Exited(world.Safehouse({"why", "connect", "localhost:5433", "--enable=ide"}), 1));
  if (kIsDarwin) return;
  EXPECT_TRUE(Refused(world.Confined(Cat("kill -0 ", editor)), {EPERM, ESRCH}));
  EXPECT_TRUE(Succeeded(world.Confined(Cat("kill -0 ", editor), {"--enable=ide"})));
  EXPECT_TRUE(Refused(world.Confined(Cat("kill ", editor), {"--enable=ide"}), {EPERM, ESRCH}));
}

}  // namespace
}  // namespace safehouse::test
