#include <set>

#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

TEST_F(ExportingTeamTest, AShortJobsRecordsLeaveBeforeAStopOrALeave) {
  Sign(1, kLocksVault + Listen());
  Join();
  world.Setup("safehouse run -- echo first && safehouse daemon stop");
  EXPECT_EQ(Received("session.end").size(), 1);
  EXPECT_TRUE(Exited(world.Confined("true", {"--enable=docker"}), 125, "forbidden by team"));
  world.Setup("echo v | safehouse secret set github --store file && safehouse team leave acme");
  EXPECT_THAT(Received("denial").back()["rule"], HasSubstr("locked forbid docker"));
  EXPECT_EQ(Received("denial").back()["action"], "launch");
  EXPECT_EQ(world.Query({"sessions"}).back()["state"], "failed");
  EXPECT_EQ(Received("secret.set").at(0)["target"], "github");
  EXPECT_EQ(Received("team.leave").size(), 1);
  EXPECT_TRUE(Exited(world.Host("safehouse audit verify --file $ROOT/otlp/lines"), 0, "intact"));
}

TEST_F(ExportingTeamTest, WhatCannotBeDeliveredIsCountedAndNamed) {
  AnswerWith("429 300");
  Sign(1, Listen());
  Join();
  EXPECT_TRUE(Exited(world.Safehouse({"audit", "flush", "--timeout=1s"}), 1,
                     "HTTP 429, and asks to wait 300 s"));
  Recover();
  const ProcessOutput early = world.Safehouse({"audit", "flush", "--timeout=1s", "--json"});
  EXPECT_THAT(Json::parse(early.err)["error"], HasSubstr("records did not reach"));
  EXPECT_EQ(world.Read(world.root + "/otlp/requests"), "429 /v1/logs\n");
  AnswerWith("401");
  EXPECT_GT(world.Query({"daemon", "stop"}).at(0)["undelivered"], 0);
  EXPECT_TRUE(Exited(world.Safehouse({"team", "leave", "acme"}), 0, "did not reach"));
  EXPECT_THAT(Received(), IsEmpty());
}

TEST_F(ExportingTeamTest, RecordsThatTheReceiverRejectsAreNotSentAgain) {
  Sign(1, Listen());
  Join();
  for (const auto& [answer, cause] :
       {std::pair("400", "HTTP 400"), {"partial", "only some records: too old"}}) {
    ASSERT_TRUE(Succeeded(world.Safehouse({"audit", "flush"})));
    AnswerWith(answer);
    ASSERT_TRUE(Succeeded(world.Confined("true")));
    EXPECT_TRUE(Exited(world.Safehouse({"audit", "flush"}), 1, cause));
    Recover();
    EXPECT_TRUE(Exited(world.Safehouse({"audit", "flush"}), 0, "nothing waits"));
    EXPECT_THAT(Received("session.start"), IsEmpty());
  }
  EXPECT_GT(Status()["export"]["rejected"], 1);
}

TEST_F(ExportingTeamTest, APrivateAuthorityIsNamedInTheSet) {
  world.Setup(
      "cd $ROOT/otlp && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days "
      "2 "
      "-subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem "
      "2>&1");
  const std::string target = Listen("https");
  Sign(1, target);
  Join();
  const ProcessOutput untrusted = world.Safehouse({"audit", "flush", "--timeout=1s"});
  EXPECT_TRUE(Exited(untrusted, 1, "`ca_file`"));
  EXPECT_THAT(untrusted.err, HasSubstr("safehouse daemon restart"));
  world.Setup("cp $ROOT/otlp/cert.pem $SET/ca.pem");
  Sign(2, target + "ca_file = 'ca.pem'\n");
  world.Setup("safehouse team sync && safehouse audit flush");
  EXPECT_EQ(Received("team.join").size(), 1);
}

TEST_F(ExportingTeamTest, TheStatusRecordSaysWhoRunsWhat) {
  world.Write(
      "~/.cursor/mcp.json",
      R"({"mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}, "c": {"url": "https://c.example"}}})");
  world.Setup("safehouse mcp wrap a");
  Sign(7, Listen());
  Join();
  world.Setup("safehouse audit flush");
  EXPECT_EQ(Received("status").back()["safehouse.guarantee.files"], true);
  world.Setup("safehouse run -- true && safehouse mcp unwrap a && safehouse audit flush");
  const Json status = Received("status").back();
  EXPECT_EQ(Cat("safehouse ", status.value("version", ""), "\n"),
            world.Setup("safehouse --version"));
  EXPECT_EQ(status["teams"][0]["version"], 7);
  EXPECT_EQ(status["safehouse.team.acme.version"], 7);
  EXPECT_EQ(status["sessions"], 1);
  EXPECT_EQ(status["mcp_servers"], 3);
  EXPECT_EQ(Received("status").front()["unconfined_mcp_servers"], 1);
  EXPECT_EQ(Received("mcp.unwrap").at(0)["target"], "a");
  EXPECT_THAT(world.Setup("safehouse team status"), HasSubstr("unconfined MCP servers"));

  const size_t before = Received("status").size();
  Rewind("UPDATE records SET time = time - 3600000000 WHERE kind = 16");
  world.Setup("safehouse daemon start");
  EXPECT_TRUE(Eventually([&] { return Received("status").size() > before; }));
}

TEST_F(ExportingTeamTest, ALeadTakesThreeMembersThroughATrialEnforcementAnExceptionAndARollBack) {
  const std::string target = Listen();
  const std::array<World, 3> members;
  const World& billing = members[2];
  billing.Setup("git init -q && git remote add origin https://git.example.com/acme/billing");
  const auto publish = [&](int version, const std::string& rules) {
    Sign(version, rules + target);
    for (const World& member : members) {
      member.Write("~/legal/a", "contract");
      member.Setup(version > 1 ? "safehouse team sync"
                               : Cat("safehouse team join ", world.root, "/acme --key ", world.root,
                                     "/key.pub"));
    }
  };
  const auto statuses = [&] {
    return Mapped(members, [](const World& member) {
      return member.Host("safehouse run --add-dirs-ro ~/legal -- cat ~/legal/a").status;
    });
  };
  const std::string lock = "files.deny = ['~/legal']\n";

  publish(1, "[trial]\n" + lock);
  EXPECT_THAT(statuses(), ElementsAre(0, 0, 0));
  for (const World& member : members) member.Setup("safehouse audit flush");
  std::set<std::string> affected;
  for (const Json& record : Received("trial")) affected.insert(record["service.instance.id"]);
  EXPECT_EQ(affected.size(), 3);

  AnswerWith("503");
  publish(2, "[locked]\n" + lock);
  EXPECT_THAT(statuses(), ElementsAre(125, 125, 125));
  publish(3, "[locked]\n" + lock +
                 "[[exception]]\nremote = 'git.example.com/acme/billing'\nexpires = "
                 "2999-01-01\nwhy = 'Contracts'\nfiles.read = ['~/legal']\n");
  EXPECT_THAT(statuses(), ElementsAre(125, 125, 0));
  EXPECT_TRUE(Exited(members[0].Safehouse({"audit", "flush", "--timeout=1s"}), 1, "HTTP 503"));
  KillAndAwait(members[1].Query({"daemon", "status"}).at(0)["pid"]);
  publish(4, "");
  EXPECT_THAT(statuses(), ElementsAre(0, 0, 0));

  Recover();
  for (const World& member : members) member.Setup("safehouse audit flush");
  std::set<std::string> arrived;
  for (const Json& record : Received()) arrived.insert(record["hash"]);
  for (const World& member : members) {
    const std::vector<Json> own = member.Query({"audit", "export"});
    EXPECT_GT(own.size(), 15);
    for (const Json& record : own) EXPECT_TRUE(arrived.contains(record["hash"])) << record;
  }
  EXPECT_THAT(world.Read(world.root + "/otlp/lines"), HasSubstr(R"("why":"Contracts")"));
}

}  // namespace

}  // namespace safehouse::test
