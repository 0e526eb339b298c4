#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

TEST_F(TeamTest, AuditRecordsReachAnOtlpReceiverThroughAnOutageAndARestart) {
  const std::string python = BuildPath("otlp/bin/python");
  if (FileType(python) == 0) GTEST_SKIP() << "run tools/install-otlp for the official definitions";
  world.Setup(
      "mkdir $ROOT/otlp && touch $ROOT/otlp/refuse && safehouse run -- echo before-joining");
  const LoopbackServer receiver(python, world.root + "/otlp");
  const std::string url = Cat("http://localhost:", receiver.port);
  Sign(1, Cat("[export]\nendpoint = '", url, "'\nheaders = { X-Token = 'team' }\n"));
  Join();
  EXPECT_THAT(world.Setup("safehouse team status"),
              HasSubstr(Cat("your audit log to ", url, "/v1/logs")));
  EXPECT_TRUE(Refused(world.Confined("cat ~/vault/a"), kDeniedErrno));
  ASSERT_TRUE(
      Eventually([&] { return Status()["export"]["error"] == "the receiver answered HTTP 503"; }));
  KillAndAwait(world.Query({"daemon", "status"}).at(0)["pid"]);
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

TEST_F(TeamTest, OnlyAReceiverThatAskedForDetailGetsIt) {
  const std::string python = BuildPath("otlp/bin/python");
  if (FileType(python) == 0) GTEST_SKIP() << "run tools/install-otlp for the official definitions";
  world.Setup("mkdir $ROOT/otlp");
  const LoopbackServer receiver(python, world.root + "/otlp");
  const std::string url = Cat("http://localhost:", receiver.port);
  Sign(1, Cat("[export]\nendpoint = '", url, "'\ndetail = true\nheaders = { X-Token = 'team' }\n"));
  Join();
  EXPECT_THAT(world.Setup("safehouse team status"), HasSubstr("on: also each command"));
  EXPECT_THAT(world.Setup(Cat("safehouse team export ", url, " --header X-Token=own")),
              HasSubstr("off: no list"));
  ASSERT_TRUE(Succeeded(world.Confined("touch made; true")));
  std::map<std::string, std::set<std::string>> events;
  ASSERT_TRUE(Eventually([&] {
    const std::string received = world.Read(world.root + "/otlp/received");
    for (const std::string_view line : SplitLines(received)) {
      const Json record = Json::parse(line, nullptr, false);
      if (record.is_object()) events[record["token"]].insert(record["event"]);
    }
    return events["own"].contains("safehouse.session.end") &&
           events["team"].contains("safehouse.session.end");
  }));
  EXPECT_THAT(events["team"], ::testing::Contains("safehouse.files"));
  EXPECT_EQ(events["team"].contains("safehouse.command"), !kIsDarwin);
  EXPECT_THAT(events["own"], ::testing::Each(::testing::AllOf(::testing::Ne("safehouse.files"),
                                                              ::testing::Ne("safehouse.command"))));
}

}  // namespace
}  // namespace safehouse::test
