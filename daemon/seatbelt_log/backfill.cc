#include "daemon/seatbelt_log/backfill.h"

#include "lib/base/clock.h"

namespace safehouse {
namespace {

// A report takes a moment to be stored, and the log's clock can differ a little from ours.
constexpr int64_t kOverlapMicros = 2 * kMicrosPerSecond;
// A busy daemon may hear of a session this long after its start.
constexpr int64_t kLookBackMicros = 60 * kMicrosPerSecond;
// A reading that takes this long is given up when another is wanted.
constexpr int64_t kStalledMicros = 60 * kMicrosPerSecond;

}  // namespace

// What came before may have been recorded by an earlier daemon.
Backfill::Backfill(std::string log_program, ReportRecorder& recorder)
    : log_program_(std::move(log_program)), recorder_(recorder), started_(NowMicros()) {}

void Backfill::SkipIdleTime() {
  unread_since_ = std::max(unread_since_, NowMicros() - kLookBackMicros);
}

void Backfill::Request(std::promise<void> done) { waiting_.push_back(std::move(done)); }

Result<> Backfill::StartIfWanted() {
  if (reading_ && !waiting_.empty() && NowMicros() - reading_began_ > kStalledMicros) EndReading();
  if (reading_ || waiting_.empty()) return {};
  served_ = std::exchange(waiting_, {});
  reading_began_ = NowMicros();
  auto started =
      LogStream::Stored(log_program_, std::max(started_, unread_since_ - kOverlapMicros));
  if (!started) EndReading();
  reading_ = TRY(std::move(started));
  return {};
}

Result<> Backfill::TakeIn() {
  const auto reports = reading_->ReadReports();
  if (reports) {
    recorder_.Record(*reports);
    return {};
  }
  const bool succeeded = reading_->succeeded();
  EndReading();
  if (!succeeded) return Fail(reports.error().cause);
  unread_since_ = reading_began_;
  return {};
}

void Backfill::EndReading() {
  reading_.reset();
  for (std::promise<void>& done : std::exchange(served_, {})) done.set_value();
}

}  // namespace safehouse
