#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "lib/history/store.h"
#include "sandbox/warden/history/coverage.h"
#include "sandbox/warden/recorder/recorder.h"

namespace safehouse {

// A changed file's bytes are kept or digested up to this size, so that later edits can be merged.
inline constexpr size_t kLargestMergedFile = size_t{1} << 20;
// Versions up to this size share a file in the store.
inline constexpr size_t kLargestPackedFile = 16384;

// Where a version's bytes are in the store.
struct Saved {
  Saved() = default;
  explicit Saved(const v1::HistoryVersion& version)
      : number(version.saved()),
        offset(version.has_offset() ? std::optional(version.offset()) : std::nullopt) {}

  uint64_t number = 0;  // 0: nowhere
  std::optional<uint64_t> offset;
};

// Writes what one session changes into the store that undo reads, from any thread. No failure here
// stops the session: what cannot be saved is recorded as such.
class SessionHistory {
 public:
  SessionHistory(const v1::WardenSetup& setup, const v1::Policy& policy, Recorder& recorder);

  bool is_on() const { return !coverage_.roots().empty(); }
  Coverage& coverage() { return coverage_; }
  const std::string& store() const { return store_; }
  uint64_t max_bytes() const { return header_.max_bytes(); }

  // Whatever finds the changes says how to have it catch up. `is_last` is for the session's end.
  void SetCatchUp(std::function<void(bool is_last)> catch_up) { catch_up_ = std::move(catch_up); }
  // Afterwards a reader sees all that has changed so far.
  void CatchUp(bool is_last);
  // Afterwards nothing more is recorded, and a reader takes the session for ended.
  void Close();

  // Gives it a number if it has none.
  void AddStep(v1::HistoryStep& step);
  uint32_t latest_step() const { return latest_step_; }

  // These three set `saved` or `why_unsaved` in a version whose node is set. A link costs no room,
  // but is only for a file that is about to lose its name.
  void SaveLink(int folder, const std::string& name, v1::HistoryVersion& version);
  void SaveCopy(int file, v1::HistoryVersion& version);
  void SaveBytes(std::string_view bytes, v1::HistoryVersion& version);
  bool HasSaved(const Saved& saved, std::string_view bytes) const;
  void Discard(const Saved& saved) const;

  // Returns its number. It is on disk by then, unless losing it would lose nothing.
  uint64_t Begin(v1::HistoryChange change);
  // Without `after`, it changed nothing.
  void Finish(uint64_t change, const v1::HistoryVersion* after);
  // Once for each step and path.
  void AddGap(uint32_t step, std::string_view path, v1::HistoryChange::Kind kind,
              std::string_view reason = {});

  // For the audit log.
  void NoteChangedFile(const std::string& path, bool existed, bool exists);
  void NoteRenamed(const std::string& from, const std::string& to);

  // Writes what is waiting, and keeps the store within its budget. Call it often, off the path of
  // any request.
  void Maintain(bool is_last = false);
  // For files that are kept elsewhere in the store.
  void CountSaved(uint64_t size);

 private:
  void Save(v1::HistoryVersion& version, bool takes_room,
            const std::function<Result<>(int files, const std::string& name)>& make);
  bool HasRoomFor(v1::HistoryVersion& version, bool takes_room) const;
  void Pack(std::string_view bytes, v1::HistoryVersion& version);
  // These three need the mutex.
  bool Open();
  void Append(const v1::HistoryRecord& record, bool at_once);
  void RecordChangedFiles();

  const v1::WardenSetup& setup_;
  Recorder& recorder_;
  const std::string store_;
  v1::HistoryHeader header_;
  Coverage coverage_;
  std::function<void(bool)> catch_up_;

  std::atomic<int> files_ = -1;  // the writer's, once there is one
  std::atomic<uint64_t> latest_saved_ = 0;
  std::atomic<uint32_t> latest_step_ = 0;
  std::atomic<uint64_t> uncounted_bytes_ = 0;
  std::atomic<int64_t> spare_bytes_ = 0;

  // Making a file costs more than all else here, so small versions share one.
  std::mutex pack_mutex_;
  UniqueFd pack_;
  uint64_t pack_number_ = 0;
  uint64_t pack_size_ = 0;

  std::mutex mutex_;
  std::optional<HistoryWriter> writer_;
  bool has_lost_records_ = false;
  bool is_closed_ = false;
  uint64_t latest_change_ = 0;
  uint64_t counted_log_bytes_ = 0;
  int64_t maintained_micros_ = 0;
  int64_t files_recorded_micros_ = 0;
  std::set<std::pair<uint32_t, std::string>> gaps_;
  std::map<std::string, std::pair<bool, bool>> changed_files_;  // existed, exists
};

}  // namespace safehouse
