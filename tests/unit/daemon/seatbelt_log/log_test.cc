#include <csignal>
#include <mutex>

#include "daemon/seatbelt_log/follower.h"
#include "daemon/seatbelt_log/report.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/policy/rules.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

const std::string kOurs = "0123456789ab";
const std::string kOurTag = "\nsafehouse:" + kOurs;

std::string LogLine(const std::string& message, int sender = 0,
                    const std::string& image = "/S/Sandbox.kext/Contents/MacOS/Sandbox") {
  static int64_t ticks = 43'000'000'000'000;
  const JsonObject record = JsonObject()
                                .Text("eventType", "logEvent")
                                .Text("eventMessage", message)
                                .Number("processID", sender)
                                .Number("machTimestamp", ++ticks)
                                .Text("senderImagePath", image);
  return Join(Split(record.Render(), '/'), "\\/") + "\n";
}

std::string Parsed(const std::string& line) {
  const auto report = ParseLogLine(line);
  if (!report) return "none";
  return Cat(report->process, "|", report->pid, "|", report->operation, "|", report->target, "|",
             report->count, "|", report->session);
}

TEST(SeatbeltReportTest, ReadsEveryKnownShape) {
  for (const auto& [message, expected] : std::vector<std::pair<std::string, std::string>>{
           {"Sandbox: cat(7) deny(1) file-read-data /a b" + kOurTag,
            "cat|7|file-read-data|/a b|1|" + kOurs},
           {"Sandbox: My deny (GPU)(8) deny(2) lsopen", "My deny (GPU)|8|lsopen||1|"},
           {"Sandbox: old(9) deny signal", "old|9|signal||1|"},
           {"Sandbox: a(1) deny(1) file-read-data /x\ny" + kOurTag,
            "a|1|file-read-data|/x\ny|1|" + kOurs},
           {"1 duplicate report for Sandbox: a(5) deny(1) mach-lookup n", "a|5|mach-lookup|n|1|"},
           {"12 duplicate reports for Sandbox: a(5) deny(1) signal", "a|5|signal||12|"},
           {"Sandbox: 3 duplicate reports for a b deny(1) file-read-data /f",
            "a b|0|file-read-data|/f|3|"},
           {"Sandbox: a(5) System Policy: deny(1) file-read-data /x(6) deny(1) y", "none"},
           {"Sandbox: a(5) allow file-read-data /x(6) deny(1) y", "none"},
           {"deny(1) sysctl-write kern.x", "none"},
           {"Sandbox: a(99999999999999999999) deny(1) signal", "none"},
           {"Sandbox: a(5) deny", "none"}}) {
    EXPECT_EQ(Parsed(LogLine(message)), expected) << message;
  }
}

TEST(SeatbeltReportTest, TrustsOnlyTheKernelAndOnlyAWholeMessagesTag) {
  const std::string message = "Sandbox: a(5) deny(1) file-read-data /";
  EXPECT_EQ(Parsed(LogLine(message, 412)), "none");
  EXPECT_EQ(Parsed(LogLine(message, 0, "/S/Other")), "none");
  for (const char* line :
       {"Filtering the log data", "", "[1]", R"({"processID":0,"senderImagePath":1})"}) {
    EXPECT_EQ(Parsed(line), "none");
  }
  EXPECT_TRUE(Parsed(LogLine(message + std::string(910, 'x') + kOurTag)).ends_with("|1|"));
  std::string cut = LogLine(message + "~");
  cut[cut.find('~')] = '\xC3';
  EXPECT_EQ(Parsed(cut), "a|5|file-read-data|/?|1|");
}

class FakeFeed : public SessionFeed {
 public:
  Result<std::vector<Session>> Running() override { return Locked(running_); }
  Result<v1::Policy> PolicyOf(const std::string& session) override {
    if (session != kOurs) return FailWithCode(ENOENT, "no such session");
    return policy;
  }
  Result<> Add(const std::string& /*session*/, const std::vector<v1::Event>& events) override {
    const std::lock_guard lock(mutex_);
    for (const v1::Event& event : events) {
      v1::Denial& total = denials_[event.denial().target()];
      const uint64_t before = total.count();
      total = event.denial();
      total.set_count(before + total.count());
    }
    return {};
  }
  void OnSessionsChanged(std::function<void()> notify) override { notify_ = std::move(notify); }
  void BeforeListing(std::function<bool()> given) override { catch_up = std::move(given); }
  void SetCaveat(std::string caveat) override {
    const std::lock_guard lock(mutex_);
    caveat_ = std::move(caveat);
  }

  void SetRunning(std::vector<Session> sessions) {
    {
      const std::lock_guard lock(mutex_);
      running_ = std::move(sessions);
    }
    notify_();
  }
  std::map<std::string, v1::Denial> denials() { return Locked(denials_); }
  bool Says(std::string_view text) { return Locked(caveat_).find(text) != std::string::npos; }

  v1::Policy policy;
  std::function<bool()> catch_up;

 private:
  template <typename T>
  T Locked(const T& value) {
    const std::lock_guard lock(mutex_);
    return value;
  }

  std::mutex mutex_;
  std::vector<Session> running_;
  std::map<std::string, v1::Denial> denials_;
  std::string caveat_;
  std::function<void()> notify_;
};

class SeatbeltLogTest : public ::testing::Test {
 protected:
  // The scripts stand in for `log stream` and `log show`.
  void Follow(const std::string& stream, const std::string& show = "cat stored") {
    PutFile(scratch / "log",
            Cat("#!/bin/sh\ncd \"$(dirname \"$0\")\"\nif [ $1 = stream ]; then\n", stream,
                "\nelse\n", show, "\nfi"),
            0755);
    Store("");
    options.log_program = scratch / "log";
    follower = Must(SeatbeltLogFollower::Start(feed, options));
  }

  void Store(const std::string& lines) const {
    Must(WriteFileAtomically(scratch / "stored", lines));
  }

  static std::string Refusal(const std::string& path) {
    return LogLine("Sandbox: cat(50) deny(1) file-read-data " + path + kOurTag);
  }

  // What `denials` would list, with the counts.
  std::string Listing() {
    EXPECT_TRUE(feed.catch_up());
    Strings listed;
    for (const auto& [target, denial] : feed.denials())
      listed.push_back(Cat(target, "=", denial.count()));
    return Join(listed, " ");
  }

  SeatbeltLogOptions options{.linger = std::chrono::milliseconds(20),
                             .first_retry = std::chrono::milliseconds(20),
                             .patience = std::chrono::minutes(1)};
  ScratchDirectory scratch;
  FakeFeed feed;
  std::unique_ptr<SeatbeltLogFollower> follower;
};

TEST_F(SeatbeltLogTest, RecordsOurSessionsDenialsWithRuleAndFix) {
  const std::string info = scratch / ("safehouse-session-" + kOurs + "/info");
  PutFile(info + "/denials", "");
  feed.policy.set_home("/Users/u");
  feed.policy.mutable_network()->set_mode(v1::NETWORK_MODE_OFF);
  *feed.policy.add_files() = MakeRule(v1::FileRule::ALLOW, kGrantWrite, "/p", 1, {});
  *feed.policy.add_files() =
      MakeRule(v1::FileRule::DENY, kDenyAll, "/Users/u/.ssh", 1, MakeOrigin("builtin:s", "", 4));
  (*feed.policy.add_files() = MakeRule(v1::FileRule::DENY, kDenyWrite, info, 1, {}))
      .set_locked(true);
  const std::string key = "cat(50) deny(1) file-read-data /Users/u/.ssh/id";
  PutFile(
      scratch / "lines",
      Cat("Filtering the log data using ...\n", LogLine("Sandbox: " + key + kOurTag),
          LogLine("Sandbox: " + key + kOurTag), LogLine("4 duplicate reports for Sandbox: " + key),
          LogLine("Sandbox: 3 duplicate reports for cat deny(1) file-read-data /Users/u/.ssh/id"),
          std::string(200000, 'x'), "\n",
          LogLine("Sandbox: a(51) deny(1) file-read-data /forged" + kOurTag, 51),
          LogLine("Sandbox: Mail(50) deny(1) file-read-data /reused-pid"),
          LogLine("Sandbox: a(52) deny(1) file-read-data /theirs\nsafehouse:ffffffffffff"),
          LogLine("Sandbox: sh(40) deny(1) file-write-create /Users/u/notes"),
          LogLine("Sandbox: mv(53) deny(1) file-write-unlink /p" + kOurTag),
          LogLine("Sandbox: a(54) deny(1) sysctl-read kern.x" + kOurTag),
          LogLine("Sandbox: curl(55) deny(1) network-outbound remote:*:443" + kOurTag)));
  Follow("echo $$ >pid; cat lines; exec sleep 600");
  EXPECT_TRUE(feed.Says("may be incomplete"));
  EXPECT_EQ(FileType(scratch / "pid"), 0U);

  feed.SetRunning({{kOurs, 40}});
  ASSERT_TRUE(Eventually([&] { return feed.denials().contains("*:443"); }));
  auto denials = feed.denials();
  EXPECT_EQ(denials.size(), 5U);
  EXPECT_EQ(denials["/Users/u/.ssh/id"].count(), 9U);
  EXPECT_EQ(denials["/Users/u/.ssh/id"].rule(), "deny ~/.ssh (builtin:s:4)");
  EXPECT_TRUE(denials["/Users/u/.ssh/id"].sensitive());
  EXPECT_EQ(denials["/Users/u/notes"].fix(), "safehouse allow write ~/notes --save project");
  EXPECT_THAT(denials["/p"].rule(), HasSubstr("a name that a grant or a deny depends on"));
  EXPECT_TRUE(denials["kern.x"].quiet());
  EXPECT_THAT(denials["*:443"].rule(), HasSubstr("the network is off"));
  EXPECT_THAT(Must(ReadFile(info + "/denials")), HasSubstr(R"("target":"/Users/u/notes")"));

  const auto pid = static_cast<pid_t>(ParseInteger(Trim(Must(ReadFile(scratch / "pid")))).value());
  EXPECT_EQ(kill(pid, 0), 0);
  feed.SetRunning({});
  EXPECT_TRUE(Eventually([&] { return kill(pid, 0) != 0; }));
}

TEST_F(SeatbeltLogTest, SaysWhenTheLogIsUnavailableAndRecovers) {
  PutFile(scratch / "lines", LogLine("Sandbox: a(1) deny(1) lsopen" + kOurTag));
  Follow(
      "test -e admin && { cat lines; exec sleep 600; }\n"
      "echo \"log: Must be admin to run 'stream' command\" >&2; exit 77");
  feed.SetRunning({{kOurs, 40}});
  ASSERT_TRUE(Eventually([&] { return feed.Says("only to an admin user"); }));
  PutFile(scratch / "admin", "");
  ASSERT_TRUE(Eventually([&] { return feed.denials().contains("lsopen"); }));
  EXPECT_TRUE(feed.Says("may be incomplete"));
}

TEST_F(SeatbeltLogTest, ASessionThatEndedBeforeTheStreamAttachedIsListedAtOnce) {
  options.linger = std::chrono::hours(1);
  Follow("exec sleep 600", "echo \"$@\" >arguments; cat stored");
  EXPECT_EQ(Listing(), "");
  EXPECT_EQ(FileType(scratch / "arguments"), 0U);

  const int64_t started = NowMicros();
  Store(Refusal("/first"));
  feed.SetRunning({});
  EXPECT_EQ(Listing(), "/first=1");
  const Strings arguments = SplitList(Must(ReadFile(scratch / "arguments")), ' ');
  EXPECT_EQ(arguments.at(1), "--start");
  EXPECT_THAT(arguments.at(3), ::testing::MatchesRegex("[0-9:]{8}[+]0000"));
  EXPECT_LT(Cat(arguments.at(2), "T", arguments.at(3)), FormatTimestamp(started));
  EXPECT_EQ(Listing(), "/first=1");
}

TEST_F(SeatbeltLogTest, ASlowStreamLosesNothingAndRepeatsNothing) {
  ASSERT_EQ(mkfifo((scratch / "live").c_str(), 0600), 0);
  const UniqueFd live = Must(OpenFile(scratch / "live", O_RDWR));
  Follow("echo Filtering the log data; exec cat live");
  const std::string early = Refusal("/a") + Refusal("/a");
  Store(early);
  feed.SetRunning({{kOurs, 40}});
  ASSERT_TRUE(Eventually([&] { return feed.denials().contains("/a"); }));

  // It has printed its opening line, and only now attaches. Nobody asks for a listing.
  const std::string in_both = Refusal("/c");
  Store(early + Refusal("/b") + in_both);
  Must(WriteAll(live.get(), in_both));
  ASSERT_TRUE(Eventually([&] { return feed.denials().contains("/b"); }));

  // It falls behind, and delivers a report after the stored log has.
  const std::string late = Refusal("/d");
  Store(in_both + late);
  EXPECT_EQ(Listing(), "/a=2 /b=1 /c=1 /d=1");
  Must(WriteAll(live.get(), late + Refusal("/e")));
  ASSERT_TRUE(Eventually([&] { return feed.denials().contains("/e"); }));

  // It has not delivered the last one when it is stopped.
  Store(late + Refusal("/f"));
  feed.SetRunning({});
  ASSERT_TRUE(Eventually([&] { return feed.denials().contains("/f"); }));
  EXPECT_EQ(Listing(), "/a=2 /b=1 /c=1 /d=1 /e=1 /f=1");
}

TEST_F(SeatbeltLogTest, SaysWhenTheStoredLogCannotBeRead) {
  Follow("exec sleep 600", "echo 'log: no store' >&2; exit 65");
  feed.SetRunning({{kOurs, 40}});
  EXPECT_EQ(Listing(), "");
  EXPECT_TRUE(Eventually([&] { return feed.Says("`log show` also failed: log: no store"); }));
}

TEST_F(SeatbeltLogTest, AListingGivesUpOnAStoredLogThatHangs) {
  options.patience = std::chrono::milliseconds(1);
  Follow("exec sleep 600", "exec sleep 600");
  feed.SetRunning({{kOurs, 40}});
  EXPECT_FALSE(feed.catch_up());
}

}  // namespace
}  // namespace safehouse::test
