#include "daemon/seatbelt_log/follower.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "daemon/seatbelt_log/log_stream.h"
#include "daemon/seatbelt_log/recorder.h"
#include "lib/base/unix_socket.h"

namespace safehouse {
namespace {

using FollowClock = std::chrono::steady_clock;

constexpr std::string_view kLossyCaveat =
    "macOS drops some of its denial reports, so this list may be incomplete";
constexpr std::chrono::milliseconds kLongestRetry = std::chrono::minutes(10);

class FollowLoop {
 public:
  FollowLoop(SessionFeed& feed, SeatbeltLogOptions options)
      : feed_(feed), options_(std::move(options)), recorder_(feed), retry_(options_.first_retry) {}

  // Follows the log until `doorbell` is readable.
  void RunUntilRung(int doorbell) {
    const auto sessions = feed_.Running();
    if (sessions) recorder_.SetRunning(*sessions);
    const bool wanted = !sessions || !sessions->empty();
    if (wanted_ && !wanted) stop_at_ = FollowClock::now() + options_.linger;
    wanted_ = wanted;
    for (;;) {
      const int timeout = Adjust();
      std::array<pollfd, 2> watched{
          {{doorbell, POLLIN, 0}, {stream_ ? stream_->descriptor() : -1, POLLIN, 0}}};
      if (poll(watched.data(), watched.size(), timeout) <= 0) continue;
      if (watched[1].revents != 0) TakeIn();
      if (watched[0].revents != 0) return;
    }
  }

 private:
  // Starts or ends the stream as is due, and returns the milliseconds until the next such step.
  int Adjust() {
    const FollowClock::time_point now = FollowClock::now();
    if (!wanted_ && now >= stop_at_) stream_.reset();
    if (wanted_ && !stream_ && now >= start_at_) {
      auto started = LogStream::Start(options_.log_program);
      if (started) {
        stream_ = std::move(*started);
      } else {
        NoteFailure(started.error());
      }
    }
    if (wanted_ == (stream_ != nullptr)) return -1;
    const auto wait = (wanted_ ? start_at_ : stop_at_) - now;
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count());
  }

  void TakeIn() {
    const Result<Strings> lines = stream_->ReadLines();
    if (!lines) {
      stream_.reset();
      NoteFailure(lines.error());
      return;
    }
    std::vector<SeatbeltReport> reports;
    for (const std::string& line : *lines) {
      if (auto report = ParseLogLine(line)) reports.push_back(std::move(*report));
    }
    if (!reports.empty() && retry_ != options_.first_retry) {
      retry_ = options_.first_retry;
      feed_.SetCaveat(std::string(kLossyCaveat));
    }
    recorder_.Record(reports);
  }

  void NoteFailure(const Error& error) {
    const bool needs_admin = error.cause.find("Must be admin") != std::string::npos;
    feed_.SetCaveat(Cat("denials are enforced but not recorded: ",
                        needs_admin ? "macOS shows them only to an admin user"
                                    : Cat("`log stream` failed: ", error.cause)));
    start_at_ = FollowClock::now() + retry_;
    retry_ = std::min(retry_ * 2, kLongestRetry);
  }

  SessionFeed& feed_;
  SeatbeltLogOptions options_;
  ReportRecorder recorder_;
  std::unique_ptr<LogStream> stream_;
  bool wanted_ = false;
  FollowClock::time_point start_at_;
  FollowClock::time_point stop_at_;
  std::chrono::milliseconds retry_;
};

}  // namespace

Result<std::unique_ptr<SeatbeltLogFollower>> SeatbeltLogFollower::Start(
    SessionFeed& feed, SeatbeltLogOptions options) {
  std::pair<UniqueFd, UniqueFd> ends = TRY(MakeSocketPair());
  const auto doorbell = std::make_shared<UniqueFd>(std::move(ends.first));
  fcntl(doorbell->get(), F_SETFL, O_NONBLOCK);  // a full socket has been rung enough
  feed.SetCaveat(std::string(kLossyCaveat));
  feed.OnSessionsChanged([doorbell] { (void)send(doorbell->get(), "", 1, MSG_NOSIGNAL); });
  std::unique_ptr<SeatbeltLogFollower> follower(new SeatbeltLogFollower);
  follower->doorbell_ = doorbell;
  follower->thread_ =
      std::thread([&feed, options = std::move(options), rung = std::move(ends.second)] {
        FollowLoop loop(feed, options);
        std::array<char, 256> rings{};
        do {
          loop.RunUntilRung(rung.get());
        } while (read(rung.get(), rings.data(), rings.size()) != 0);
      });
  return follower;
}

SeatbeltLogFollower::~SeatbeltLogFollower() {
  shutdown(doorbell_->get(), SHUT_WR);
  thread_.join();
}

}  // namespace safehouse
