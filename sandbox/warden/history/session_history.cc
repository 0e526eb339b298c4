#include "sandbox/warden/history/session_history.h"

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/history/budget.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"
#include "lib/tree/tree.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

// The session waits while a file is copied.
constexpr uint64_t kLargestCopy = 1024 * kMebibyte;
constexpr uint64_t kLargestPack = kMebibyte / 4;
constexpr uint64_t kBytesBetweenChecks = 16 * kMebibyte;
constexpr int64_t kMicrosBetweenChecks = kMicrosPerSecond;
constexpr int64_t kMicrosBetweenFileRecords = 10 * kMicrosPerSecond;
constexpr size_t kMaxRememberedGaps = 2000;
constexpr size_t kMaxWaitingFiles = 5000;
constexpr int kFilesInRecord = 100;

}  // namespace

SessionHistory::SessionHistory(const v1::WardenSetup& setup, const v1::Policy& policy,
                               Recorder& recorder)
    : setup_(setup),
      recorder_(recorder),
      store_(HistoryStore(setup.state_directory())),
      coverage_(setup, policy) {
  header_.set_id(setup.session().id());
  header_.set_workdir(policy.workdir());
  *header_.mutable_roots() = setup.undo_roots();
  *header_.mutable_git_directories() = policy.git_directories();
  header_.set_started_micros(NowMicros());
  header_.set_keep_days(policy.undo().keep_days());
  header_.set_max_bytes(policy.undo().max_bytes());
  header_.set_from_snapshots(!setup.sees_writes());
  files_recorded_micros_ = header_.started_micros();
}

// Only at the first change, so that a launch pays nothing.
bool SessionHistory::Open() {
  if (writer_) return true;
  Result<HistoryWriter> writer = HistoryWriter::Create(Cat(store_, "/", header_.id()), header_);
  if (!writer) {
    if (std::exchange(has_lost_records_, true)) return false;
    v1::Denial gap;
    gap.set_process("safehouse");
    gap.set_action("save");
    gap.set_target(header_.workdir());
    gap.set_count(1);
    gap.set_rule(Cat("this session's changes cannot be undone: ", writer.error().cause));
    gap.set_fix(Cat("free some space for ", store_));
    TellUser(setup_, gap.rule(), gap.fix());
    recorder_.RecordDenial(std::move(gap));
    return false;
  }
  if (has_lost_records_) writer->MarkIncomplete();
  spare_bytes_ = SpareBytes(store_);
  files_ = writer_.emplace(std::move(*writer)).files();
  return true;
}

void SessionHistory::Append(const v1::HistoryRecord& record, bool at_once) {
  if (is_closed_ || !Open()) return;
  // A change that has begun still gets its outcome.
  if (writer_->size() > max_bytes() / 2 && !record.has_outcome()) return writer_->MarkIncomplete();
  writer_->Add(record);
  if (at_once) (void)writer_->Flush();
}

void SessionHistory::AddStep(v1::HistoryStep& step) {
  if (step.number() == 0) {
    step.set_number(++latest_step_);
    step.set_time_micros(NowMicros());
  }
  v1::HistoryRecord record;
  *record.mutable_step() = step;
  const std::lock_guard lock(mutex_);
  Append(record, false);
}

bool SessionHistory::HasRoomFor(v1::HistoryVersion& version, bool takes_room) const {
  const uint64_t size = version.node().size();
  const bool is_too_large =
      size > (takes_room ? std::min(kLargestCopy, max_bytes() / 2) : max_bytes());
  // On a full disk even a link is too much, since the session may be deleting to make room.
  const bool is_full = files_ < 0 || spare_bytes_ < static_cast<int64_t>(takes_room ? size : 0);
  version.set_why_unsaved(is_too_large ? EFBIG : is_full ? ENOSPC : 0);
  return !is_too_large && !is_full;
}

void SessionHistory::Pack(std::string_view bytes, v1::HistoryVersion& version) {
  if (!HasRoomFor(version, true)) return;
  const std::lock_guard lock(pack_mutex_);
  if (!pack_ || pack_size_ >= kLargestPack) {
    pack_number_ = ++latest_saved_;
    pack_size_ = 0;
    pack_ = CreateFile(files_, Cat(pack_number_)).value_or(UniqueFd());
  }
  if (!WriteAt(pack_.get(), pack_size_, bytes)) return version.set_why_unsaved(ENOSPC);
  version.mutable_node()->set_size(bytes.size());
  version.set_saved(pack_number_);
  version.set_offset(std::exchange(pack_size_, pack_size_ + bytes.size()));
  spare_bytes_ -= std::ssize(bytes);
  uncounted_bytes_ += bytes.size();
}

void SessionHistory::Save(v1::HistoryVersion& version, bool takes_room,
                          const std::function<Result<>(int, const std::string&)>& make) {
  const uint64_t size = version.node().size();
  if (!HasRoomFor(version, takes_room)) return;
  const uint64_t number = ++latest_saved_;
  if (const Result<> made = make(files_, Cat(number)); !made) {
    unlinkat(files_, Cat(number).c_str(), 0);
    return version.set_why_unsaved(made.error().system_code == 0 ? EIO : made.error().system_code);
  }
  version.set_saved(number);
  if (takes_room) spare_bytes_ -= static_cast<int64_t>(CostOfSaving(size));
  CountSaved(size);
}

void SessionHistory::CountSaved(uint64_t size) { uncounted_bytes_ += CostOfSaving(size); }

void SessionHistory::SaveLink(int folder, const std::string& name, v1::HistoryVersion& version) {
  Save(version, false, [&](int files, const std::string& saved) -> Result<> {
    if (linkat(folder, name.c_str(), files, saved.c_str(), 0) == 0) return {};
    return FailWithErrno("cannot link");
  });
}

void SessionHistory::SaveCopy(int file, v1::HistoryVersion& version) {
  if (const uint64_t size = version.node().size(); size <= kLargestPackedFile) {
    if (const Result<std::string> bytes = ReadAt(file, 0, size)) return Pack(*bytes, version);
  }
  Save(version, true, [&](int files, const std::string& saved) -> Result<> {
    const UniqueFd copy = TRY(DuplicateFile(file, files, saved));
    return SetModeAndTime(copy.get(), 0600, version.node().modified_nanos());
  });
}

void SessionHistory::SaveBytes(std::string_view bytes, v1::HistoryVersion& version) {
  if (bytes.size() <= kLargestPackedFile) return Pack(bytes, version);
  Save(version, true, [&](int files, const std::string& saved) -> Result<> {
    const UniqueFd copy = TRY(CreateFile(files, saved));
    TRY(WriteAll(copy.get(), bytes));
    return SetModeAndTime(copy.get(), 0600, version.node().modified_nanos());
  });
}

bool SessionHistory::HasSaved(const Saved& saved, std::string_view bytes) const {
  const Result<UniqueFd> file = OpenRegularAt(files_, Cat(saved.number));
  return file && ReadAt(file->get(), saved.offset.value_or(0), bytes.size()) == bytes;
}

void SessionHistory::Discard(const Saved& saved) const {
  if (saved.number != 0 && !saved.offset) unlinkat(files_, Cat(saved.number).c_str(), 0);
}

uint64_t SessionHistory::Begin(v1::HistoryChange change) {
  const bool at_once = change.before().node().mode() != 0 || !change.destination().empty();
  change.set_time_micros(NowMicros());
  v1::HistoryRecord record;
  *record.mutable_change() = std::move(change);
  const std::lock_guard lock(mutex_);
  record.mutable_change()->set_number(++latest_change_);
  Append(record, at_once);
  return latest_change_;
}

void SessionHistory::Finish(uint64_t change, const v1::HistoryVersion* after) {
  v1::HistoryRecord record;
  v1::HistoryOutcome& outcome = *record.mutable_outcome();
  outcome.set_change(change);
  outcome.set_changed_nothing(after == nullptr);
  if (after != nullptr) *outcome.mutable_after() = *after;
  const std::lock_guard lock(mutex_);
  Append(record, false);
}

void SessionHistory::AddGap(uint32_t step, std::string_view path, v1::HistoryChange::Kind kind,
                            std::string_view reason) {
  v1::HistoryRecord record;
  const std::lock_guard lock(mutex_);
  if (gaps_.size() >= kMaxRememberedGaps) gaps_.clear();
  if (!gaps_.emplace(step, path).second) return;
  v1::HistoryChange& gap = *record.mutable_change();
  gap.set_number(++latest_change_);
  gap.set_step(step);
  gap.set_time_micros(NowMicros());
  gap.set_kind(kind);
  gap.set_path(std::string(path));
  gap.set_reason(std::string(reason));
  Append(record, true);
}

void SessionHistory::NoteChangedFile(const std::string& path, bool existed, bool exists) {
  if (path.find(".git/") != std::string::npos) return;
  const std::lock_guard lock(mutex_);
  const auto file = changed_files_.try_emplace(path, existed, exists).first;
  file->second.second = exists;
  if (!file->second.first && !exists) changed_files_.erase(file);
}

void SessionHistory::NoteRenamed(const std::string& from, const std::string& to) {
  if (to.find(".git/") != std::string::npos) return;
  v1::Event event;
  v1::FilesChanged::Rename& rename = *event.mutable_files()->add_renamed();
  rename.set_from(from);
  rename.set_to(to);
  const std::lock_guard lock(mutex_);
  RecordChangedFiles();  // under the names that they had
  recorder_.RecordDetail(std::move(event));
}

void SessionHistory::RecordChangedFiles() {
  v1::Event event;
  int count = 0;
  for (const auto& [path, state] : std::exchange(changed_files_, {})) {
    v1::FilesChanged& files = *event.mutable_files();
    *(!state.first   ? files.add_created()
      : state.second ? files.add_changed()
                     : files.add_deleted()) = path;
    if (++count % kFilesInRecord == 0) recorder_.RecordDetail(std::exchange(event, {}));
  }
  if (event.has_files()) recorder_.RecordDetail(std::move(event));
  files_recorded_micros_ = NowMicros();
}

void SessionHistory::Maintain(bool is_last) {
  const int64_t now = NowMicros();
  {
    const std::lock_guard lock(mutex_);
    if (is_last || changed_files_.size() >= kMaxWaitingFiles ||
        now - files_recorded_micros_ > kMicrosBetweenFileRecords) {
      RecordChangedFiles();
    }
    if (writer_) {
      (void)writer_->Flush();
      uncounted_bytes_ +=
          writer_->size() -
          std::min(writer_->size(), std::exchange(counted_log_bytes_, writer_->size()));
    }
    const bool is_due = is_last || now - maintained_micros_ > kMicrosBetweenChecks ||
                        uncounted_bytes_ > std::min(kBytesBetweenChecks, max_bytes() / 16);
    if (!is_due || (!writer_ && uncounted_bytes_ == 0)) return;
    maintained_micros_ = now;
  }
  KeepHistoryWithinBudget(store_, uncounted_bytes_.exchange(0), max_bytes());
  spare_bytes_ = SpareBytes(store_);
  const std::lock_guard lock(pack_mutex_);
  if (pack_ && FileType(Cat(pack_number_), files_) == 0) pack_.Reset();  // removed to make room
}

void SessionHistory::CatchUp(bool is_last) {
  if (!catch_up_) return;
  catch_up_(is_last);
  // The reader may undo the agent's run of edits, so its next edit must begin another step.
  if (setup_.sees_writes() && latest_step_ != 0) ++latest_step_;
  Maintain(is_last);
}

void SessionHistory::Close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  if (!writer_) return;
  (void)writer_->Flush();
  writer_->Unlock();
}

}  // namespace safehouse
