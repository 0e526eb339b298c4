#include "sandbox/warden/recorder/recorder.h"

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/platform.h"
#include "lib/policy/denials.h"
#include "lib/policy/details.h"

namespace safehouse {
namespace {

constexpr size_t kMaxRecords = 100'000;
constexpr size_t kMaxSpoolBytes = 48 * kMebibyte;
constexpr size_t kMaxMirrorBytes = kMebibyte;
constexpr size_t kMaxPendingRepeats = 1000;
constexpr size_t kMaxRecent = 200;
constexpr size_t kMaxTrialTargets = 1000;
constexpr size_t kMaxDetailBytes = 6 * kMebibyte;
// What the database adds to each, which also bounds their number.
constexpr size_t kBytesPerDetail = 200;

uint64_t ItemsIn(const v1::Event& detail) {
  const v1::FilesChanged& files = detail.files();
  const int paths = files.created_size() + files.changed_size() + files.deleted_size();
  return static_cast<uint64_t>(std::max(paths, 1));
}

v1::Event Stamped(v1::Event event = {}) {
  if (event.time_micros() == 0) event.set_time_micros(NowMicros());
  return event;
}

// The same for repeats.
size_t KeyOf(const v1::Denial& denial) {
  return std::hash<std::string>()(Cat(static_cast<int>(denial.operation()), denial.action(), '\0',
                                      denial.process(), '\0', denial.target(), '\0', denial.rule(),
                                      denial.reported_change() ? denial.fix() : "",
                                      denial.trial() ? "trial" : ""));
}

}  // namespace

Result<> Recorder::Open(std::string_view state_directory, const v1::Event& started,
                        std::string encoded_policy) {
  std::unique_lock lock(mutex_);
  spool_ = TRY(SpoolWriter::Create(state_directory, started, std::move(encoded_policy)));
  // On macOS the daemon must know of the session before its first denial. On Linux a short
  // session's start and end can share a ring.
  if (kIsDarwin) spool_.RingDoorbell();
  lock.unlock();
  PutToTrial(started);
  return {};
}

void Recorder::MirrorTo(UniqueFd file) {
  const std::lock_guard lock(mutex_);
  mirror_ = std::move(file);
}

// The last tenth is kept for what matters, so that a flood cannot hide the read that follows it.
bool Recorder::HasRoom(bool important) const {
  const size_t tenths = important ? 10 : 9;
  return records_ < kMaxRecords / 10 * tenths && spool_.size() < kMaxSpoolBytes / 10 * tenths;
}

void Recorder::Write(const std::vector<v1::Event>& events) {
  if (closed_ || events.empty()) return;
  const Result<> written = spool_.Append(events);
  if (written) {
    records_ += events.size();
    return;
  }
  for (const v1::Event& event : events) Drop(event, written.error().system_code);
}

void Recorder::Drop(const v1::Event& event, int system_code) {
  if (event.has_denial()) dropped_[system_code] += event.denial().count();
  if (IsDetail(event)) unrecorded_details_ += ItemsIn(event);
  if (event.has_dropped()) dropped_[event.dropped().system_code()] += event.dropped().count();
}

std::vector<v1::Event> Recorder::TakeCounts() {
  std::vector<v1::Event> events;
  for (const auto& [system_code, count] : std::exchange(dropped_, {})) {
    v1::DenialsDropped& dropped = *events.emplace_back(Stamped()).mutable_dropped();
    dropped.set_count(count);
    dropped.set_system_code(system_code);
  }
  return events;
}

void Recorder::PutToTrial(const v1::Event& event) {
  // On Linux the syscall handler has shown the trial each write already, with its process.
  if (trial_ == nullptr || (event.has_files() && !kIsDarwin)) return;
  for (v1::Denial& denial : trial_->Judge(event)) RecordDenial(std::move(denial));
}

void Recorder::Record(v1::Event event) {
  if (event.has_denial()) return RecordDenial(std::move(*event.mutable_denial()));
  PutToTrial(event);
  const std::lock_guard lock(mutex_);
  if (!event.rule().granted_by_user() && !HasRoom(false)) {
    Drop(event);
  } else {
    Write({Stamped(std::move(event))});
  }
  FlushSoon();
}

void Recorder::RecordDetail(v1::Event event) {
  PutToTrial(event);
  // What an agent itself did is worth the most, so the flood from its builds gets half of the room.
  const bool floods = (event.has_command() && !event.command().by_agent()) || ItemsIn(event) > 50;
  const size_t bytes = event.ByteSizeLong() + kBytesPerDetail;
  const std::lock_guard lock(mutex_);
  if (detail_bytes_ + bytes > kMaxDetailBytes / (floods ? 2 : 1)) return Drop(event);
  detail_bytes_ += bytes;
  details_.push_back(Stamped(std::move(event)));
  FlushSoon();
}

bool Recorder::RecordAtOnce(v1::Event event) {
  PutToTrial(event);
  const std::lock_guard lock(mutex_);
  if (closed_ || !spool_.Append({Stamped(std::move(event))})) return false;
  spool_.RingDoorbell();
  return true;
}

void Recorder::KeepRecent(size_t key, const v1::Event& event) {
  const auto earlier = std::ranges::find(recent_, key, &Recent::key);
  v1::Denial& kept = *recent_.emplace_back(Recent{key, event}).event.mutable_denial();
  if (earlier != recent_.end()) {
    kept.set_count(kept.count() + earlier->event.denial().count());
    recent_.erase(earlier);
  }
  if (recent_.size() <= kMaxRecent) return;
  const auto quiet =
      std::ranges::find_if(recent_, [](auto& one) { return one.event.denial().quiet(); });
  recent_.erase(quiet != recent_.end() ? quiet : recent_.begin());
}

void Recorder::NoteRecordedElsewhere(v1::Denial denial) {
  v1::Event event = Stamped();
  *event.mutable_denial() = std::move(denial);
  const std::lock_guard lock(mutex_);
  KeepRecent(KeyOf(event.denial()), event);
}

std::vector<v1::Event> Recorder::RecentDenials(bool only_new) {
  const std::lock_guard lock(mutex_);
  std::vector<v1::Event> events;
  for (Recent& recent : recent_) {
    if (!only_new || std::exchange(recent.is_new, false)) events.push_back(recent.event);
  }
  return events;
}

void Recorder::RecordDenial(v1::Denial denial) {
  if (denial.trial()) denial.mutable_rule()->insert(0, "on trial: ");
  size_t key = KeyOf(denial);
  const bool important = denial.sensitive() || denial.reported_change();
  v1::Event event = Stamped();
  *event.mutable_denial() = std::move(denial);

  const std::lock_guard lock(mutex_);
  if (!event.denial().trial()) {
    KeepRecent(key, event);
  } else if (!seen_.contains(key) && ++trial_records_ > kMaxTrialTargets) {
    // A search through a whole tree must leave room for real refusals.
    event.mutable_denial()->set_target("(others)");
    key = KeyOf(event.denial());
  }
  const bool is_repeat = seen_.contains(key);
  if (const auto pending = repeats_.find(key); pending != repeats_.end()) {
    event.mutable_denial()->set_count(event.denial().count() + pending->second.denial().count());
    pending->second = std::move(event);
  } else if (!HasRoom(important && !is_repeat)) {
    Drop(event);
  } else if (is_repeat) {
    repeats_.emplace(key, std::move(event));
    if (repeats_.size() >= kMaxPendingRepeats) Flush();
  } else {
    seen_.insert(key);
    Mirror(event);
    Write({event});
  }
  FlushSoon();
}

void Recorder::Mirror(const v1::Event& event) {
  if (!mirror_ || event.denial().quiet() || event.denial().trial() ||
      mirrored_bytes_ > kMaxMirrorBytes)
    return;
  const std::string line = DenialToJson(event.denial(), event.time_micros(), session_).Render();
  mirrored_bytes_ += line.size();
  (void)WriteAll(mirror_.get(), line + "\n");
}

void Recorder::FlushSoon() {
  if (std::exchange(flush_wanted_, true)) return;
  if (!std::exchange(has_flusher_, true)) std::thread(&Recorder::FlushLoop, this).detach();
  wake_.notify_one();
}

void Recorder::FlushLoop() {
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [&] { return flush_wanted_; });
    // Slower as the spool fills, so that a denial repeated for days does not use it up.
    // Counts are slow too, since on a full disk they use up the spool's reserve.
    const auto pause = std::chrono::milliseconds(30 + (repeats_.empty() ? 0 : records_ / 100) +
                                                 (dropped_.empty() ? 0 : 500));
    lock.unlock();
    std::this_thread::sleep_for(pause);
    lock.lock();
    flush_wanted_ = false;
    Flush();
    if (!closed_) spool_.RingDoorbell();
  }
}

void Recorder::Flush() {
  Write(std::exchange(details_, {}));
  std::vector<v1::Event> events;
  for (auto& [key, event] : repeats_) events.push_back(std::move(event));
  repeats_.clear();
  Write(events);
  Write(TakeCounts());
}

void Recorder::Close(v1::SessionEnded ended) {
  const std::lock_guard lock(mutex_);
  Flush();
  std::vector<v1::Event> last = TakeCounts();  // those that found no room may share the end's
  ended.set_unrecorded_details(unrecorded_details_);
  *last.emplace_back(Stamped()).mutable_ended() = std::move(ended);
  Write(last);
  closed_ = true;
  spool_.RingDoorbell();
}

}  // namespace safehouse
