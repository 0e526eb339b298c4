#include "daemon/seatbelt_log/follower.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <mutex>

#include "daemon/seatbelt_log/backfill.h"
#include "lib/base/unix_socket.h"

namespace safehouse {

// What other threads have for the one that follows the log.
struct SeatbeltLogFollower::Inbox {
  struct News {
    bool sessions_changed = false;
    std::vector<std::promise<void>> listings;  // each waits for the latest denials
  };

  void Post(const std::function<void(News&)>& add) {
    const std::lock_guard lock(mutex);
    add(news);
    (void)send(doorbell.get(), "", 1, MSG_NOSIGNAL);
  }

  News Take() {
    const std::lock_guard lock(mutex);
    return std::exchange(news, {});
  }

  UniqueFd doorbell;
  std::mutex mutex;
  News news;
};

namespace {

using FollowClock = std::chrono::steady_clock;
using News = SeatbeltLogFollower::Inbox::News;

constexpr std::string_view kLossyCaveat =
    "macOS drops some of its denial reports, so this list may be incomplete";
constexpr std::chrono::milliseconds kLongestRetry = std::chrono::minutes(10);
// Keeps each reading of the stored log short during a long session.
constexpr std::chrono::minutes kBackfillInterval(5);

class FollowLoop {
 public:
  FollowLoop(SessionFeed& feed, SeatbeltLogOptions options)
      : feed_(feed),
        options_(std::move(options)),
        recorder_(feed),
        backfill_(options_.log_program, recorder_),
        retry_(options_.first_retry) {
    LookAtSessions();
  }

  void Hear(News news) {
    if (news.sessions_changed) {
      LookAtSessions();
      // Even if none is running: a short session can be over before we hear of its start.
      stop_at_ = FollowClock::now() + options_.linger;
      Follow();
    }
    for (std::promise<void>& listing : news.listings) {
      if (following_ || backfill_.is_busy()) {
        backfill_.Request(std::move(listing));
      } else {
        listing.set_value();
      }
    }
  }

  // Follows the log until `doorbell` is readable.
  void RunUntilRung(int doorbell) {
    for (;;) {
      const int timeout = Adjust();
      NoteBackfill(backfill_.StartIfWanted());
      std::array<pollfd, 3> watched{{{doorbell, POLLIN, 0},
                                     {stream_ ? stream_->descriptor() : -1, POLLIN, 0},
                                     {backfill_.descriptor(), POLLIN, 0}}};
      if (poll(watched.data(), watched.size(), timeout) <= 0) continue;
      if (watched[1].revents != 0) TakeIn();
      if (watched[2].revents != 0) NoteBackfill(backfill_.TakeIn());
      if (watched[0].revents != 0) return;
    }
  }

 private:
  void LookAtSessions() {
    const auto sessions = feed_.Running();
    if (sessions) recorder_.SetRunning(*sessions);
    has_sessions_ = !sessions || !sessions->empty();
    if (has_sessions_) Follow();
  }

  void Follow() {
    if (!following_ && !backfill_.is_busy()) backfill_.SkipIdleTime();
    following_ = true;
  }

  // Starts or ends the stream as is due, and returns the milliseconds until the next such step.
  int Adjust() {
    const FollowClock::time_point now = FollowClock::now();
    if (following_ && !has_sessions_ && now >= stop_at_) {
      following_ = false;
      stream_.reset();
      backfill_.Request();
    }
    if (!following_) return -1;
    if (!stream_ && now >= start_at_) StartStream();
    if (has_sessions_ && stream_) return -1;
    const auto next = has_sessions_ ? start_at_
                      : stream_     ? stop_at_
                                    : std::min(start_at_, stop_at_);
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(next - now).count());
  }

  void StartStream() {
    auto started = LogStream::Live(options_.log_program);
    if (!started) return NoteFailure(started.error());
    stream_ = std::move(*started);
    backfill_at_ = {};
  }

  void TakeIn() {
    const auto reports = stream_->ReadReports();
    if (!reports) {
      stream_.reset();
      NoteFailure(reports.error());
      return;
    }
    if (FollowClock::now() >= backfill_at_) {
      backfill_.Request();
      // The stream's opening line does not prove that it has attached. A report does.
      if (!reports->empty()) backfill_at_ = FollowClock::now() + kBackfillInterval;
    }
    if (!reports->empty() && retry_ != options_.first_retry) {
      retry_ = options_.first_retry;
      feed_.SetCaveat(std::string(kLossyCaveat));
    }
    recorder_.Record(*reports);
  }

  void NoteFailure(const Error& error) {
    const bool needs_admin = error.cause.find("Must be admin") != std::string::npos;
    feed_.SetCaveat(Cat("denials are enforced but not recorded: ",
                        needs_admin ? "macOS shows them only to an admin user"
                                    : Cat("`log stream` failed: ", error.cause)));
    start_at_ = FollowClock::now() + retry_;
    retry_ = std::min(retry_ * 2, kLongestRetry);
  }

  // A failure of the stream says more, so it is not replaced.
  void NoteBackfill(const Result<>& outcome) {
    if (outcome || retry_ != options_.first_retry) return;
    feed_.SetCaveat(Cat(kLossyCaveat, "; `log show` also failed: ", outcome.error().cause));
  }

  SessionFeed& feed_;
  SeatbeltLogOptions options_;
  ReportRecorder recorder_;
  Backfill backfill_;
  std::unique_ptr<LogStream> stream_;
  bool has_sessions_ = false;
  bool following_ = false;  // while there are sessions, and until `stop_at_`
  FollowClock::time_point start_at_;
  FollowClock::time_point stop_at_;
  FollowClock::time_point backfill_at_;
  std::chrono::milliseconds retry_;
};

}  // namespace

Result<std::unique_ptr<SeatbeltLogFollower>> SeatbeltLogFollower::Start(
    SessionFeed& feed, SeatbeltLogOptions options) {
  std::pair<UniqueFd, UniqueFd> ends = TRY(MakeSocketPair());
  const auto inbox = std::make_shared<Inbox>();
  inbox->doorbell = std::move(ends.first);
  fcntl(inbox->doorbell.get(), F_SETFL, O_NONBLOCK);  // a full socket has been rung enough
  feed.SetCaveat(std::string(kLossyCaveat));
  feed.OnSessionsChanged(
      [inbox] { inbox->Post([](News& news) { news.sessions_changed = true; }); });
  feed.BeforeListing([inbox, patience = options.patience] {
    std::future<void> done;
    inbox->Post([&](News& news) { done = news.listings.emplace_back().get_future(); });
    return done.wait_for(patience) == std::future_status::ready;
  });
  std::unique_ptr<SeatbeltLogFollower> follower(new SeatbeltLogFollower);
  follower->inbox_ = inbox;
  follower->thread_ =
      std::thread([&feed, inbox, options = std::move(options), rung = std::move(ends.second)] {
        FollowLoop loop(feed, options);
        std::array<char, 256> rings{};
        do {
          loop.Hear(inbox->Take());
          loop.RunUntilRung(rung.get());
        } while (read(rung.get(), rings.data(), rings.size()) != 0);
      });
  return follower;
}

SeatbeltLogFollower::~SeatbeltLogFollower() {
  shutdown(inbox_->doorbell.get(), SHUT_WR);
  thread_.join();
}

}  // namespace safehouse
