#include "cli/dashboard/helper/board.h"
#include "lib/base/clock.h"
#include "lib/policy/requests.h"
#include "tests/e2e/asking/terminal.h"

namespace safehouse::test {
namespace {

using dashboard::Board;

v1::Overview Waiting(const Strings& ids) {
  v1::Overview overview;
  for (const std::string& id : ids) {
    v1::AccessRequest& request = *overview.add_requests();
    request.set_id(id);
    request.set_expires_micros(NowMicros() + kMicrosPerHour);
  }
  return overview;
}

TEST(Keys, AnswerNothingThatHasOnlyJustAppeared) {
  Board board;
  const Board::Clock::time_point start = Board::Clock::now();
  board.Update(Waiting({"one", "two"}), start);
  EXPECT_THAT(board.Press('s', start + kGuardTime / 2), IsEmpty());
  EXPECT_THAT(board.Press('s', start + kGuardTime), IsEmpty()) << "typing goes on";
  EXPECT_THAT(board.Press('p', start + 2 * kGuardTime),
              ElementsAre("requests", "answer", "one", "project"));
  board.Update(Waiting({"two"}), start + 9 * kGuardTime);
  EXPECT_THAT(board.Press('p', start + 9 * kGuardTime), IsEmpty());
  EXPECT_THAT(board.Press('a', start + 10 * kGuardTime),
              ElementsAre("requests", "answer", "two", "user"));
}

TEST(Keys, StayWithTheRequestThatIsBeingRead) {
  Board board;
  const Board::Clock::time_point start = Board::Clock::now();
  board.Update(Waiting({"old"}), start);
  board.Update(Waiting({"new", "old"}), start + kGuardTime);
  EXPECT_THAT(board.Press('n', start + kGuardTime), ElementsAre("requests", "answer", "old", "no"));
}

TEST(Keys, GrantOnlyAPlainRefusalAndOnlyOnceItCouldBeRead) {
  v1::Overview overview;
  v1::RunningSession& session = *overview.add_sessions();
  session.mutable_summary()->mutable_started()->set_id("s");
  const std::string closed = "closed unless granted";
  for (const auto& [grant, rule] :
       std::vector<std::pair<std::string, std::string>>{{"read ~/lib", closed},
                                                        {"write ~/lib/a", closed},
                                                        {"read ~/.config/tool", closed},
                                                        {"connect ~/db.sock", closed},
                                                        {"read ~/own", "deny ~/own"},
                                                        {"connect a.test", "deny a.test"}}) {
    v1::Denial& denial = *session.add_denials()->mutable_denial();
    denial.set_fix(Cat("safehouse allow ", grant, " --session s"));
    denial.set_rule(rule);
  }
  Board board;
  const Board::Clock::time_point start = Board::Clock::now();
  board.Update(overview, start);
  EXPECT_THAT(board.Press('g', start), IsEmpty());
  EXPECT_THAT(board.Press('g', start + kGuardTime / 2), IsEmpty());
  EXPECT_THAT(board.Press('g', start + 2 * kGuardTime),
              ElementsAre("allow", "read", "~/lib", "--session", "s"));
}

TEST(Keys, AnswerNothingThatDoesNotFitOnTheScreen) {
  Board board;
  const Board::Clock::time_point start = Board::Clock::now();
  board.Update(Waiting({"one"}), start);
  board.request_fits = false;
  EXPECT_THAT(board.Press('s', start + kGuardTime), IsEmpty());
  board.request_fits = true;
  EXPECT_THAT(board.Press('s', start + kGuardTime), testing::SizeIs(4));
}

class Dashboard : public WorldTest {
 protected:
  void SetUp() override {
    if (world.Host("hash tmux").status != 0) GTEST_SKIP() << "tmux is not installed";
    world.Write("~/lib/a.txt", "first\n");
    terminal.Open("safehouse dashboard");
    person.AwaitPresence();
  }

  Person person{world};
  Terminal terminal{world};
};

TEST_F(Dashboard, ShowsARequestAsTextAndOneKeyAnswersIt) {
  terminal.Await("None is running");
  person.StartSession("out",
                      R"(safehouse ask read ~/lib --reason $'types\e]0;x\a\e[2J'; await never)");
  EXPECT_THAT(terminal.Await("bash wants to read ~/lib/ and all in it"),
              HasSubstr(R"("types\x1b]0;x\x07\x1b[2J")"));
  terminal.Answer("n");
  EXPECT_THAT(person.Await("out", "said no"), HasSubstr("not granted"));
  terminal.Await("Nothing waits for you");
}

TEST_F(Dashboard, ShowsDenialsAndStopsASession) {
  world.Write("~/.ssh/id_ed25519", "key\n");
  person.StartSession("out", "cat ~/.ssh/id_ed25519; await never");
  EXPECT_THAT(terminal.Await("read     ~/.ssh/id_ed25519"), HasSubstr("~/project"));
  terminal.Press("x");
  terminal.Await("Press x again");
  EXPECT_EQ(world.Query({"sessions", "--running"}).size(), 1U);
  terminal.Press("x");
  terminal.Await("None is running");
  terminal.Press("q");
  EXPECT_TRUE(Eventually([&] { return !IsPresent(world.state, Answerer::kFollower); }));
}

TEST_F(WorldTest, ADashboardThatOpensLateGrantsWhatWasRefused) {
  if (kIsDarwin || !WhyUnavailable(Setting::kUserWithFuse).empty() ||
      world.Host("hash tmux").status != 0)
    GTEST_SKIP() << "it needs live grants and tmux";
  Person person{world};
  Terminal terminal{world};
  world.Write("~/lib/a.txt", "first\n");
  person.StartSession("out", "cat ~/lib/a.txt; await go; cat ~/lib/a.txt");
  person.Await("out", "Permission denied");
  terminal.Open("safehouse dashboard");
  terminal.Await("g grant a refusal");
  terminal.Press("g");
  terminal.Await("Allow read ~/lib");
  const auto seen = Board::Clock::now();
  ASSERT_TRUE(Eventually([&] { return Board::Clock::now() - seen > kGuardTime; }));
  terminal.Press("g");
  terminal.Await("allowed");
  world.Write("go", "");
  EXPECT_THAT(person.Await("out"), HasSubstr("first\n"));
}

TEST_F(WorldTest, TheDashboardNeedsATerminal) {
  EXPECT_TRUE(Exited(world.Safehouse({"dashboard"}), 125, "safehouse requests --follow"));
}

}  // namespace
}  // namespace safehouse::test
