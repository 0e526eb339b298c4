#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "lib/ipc/spool.h"
#include "lib/policy/trial.h"

namespace safehouse {

// Writes a session's events to its spool, from any thread. The first of each denial is written at
// once and its repeats are folded. Past a limit, or on a full disk, denials are only counted.
class Recorder {
 public:
  // With a `trial`, each event is followed by what that would have refused of it.
  explicit Recorder(std::string session, const Trial* trial = nullptr)
      : session_(std::move(session)), trial_(trial) {}

  Result<> Open(std::string_view state_directory, const v1::Event& started,
                std::string encoded_policy);

  int spool_descriptor() const { return spool_.descriptor(); }

  // The file that the session reads its own denials from.
  void MirrorTo(UniqueFd file);

  void Record(v1::Event event);
  void RecordDenial(v1::Denial denial);

  // A command, changed files, a brokered request or an address. These have a limit of their own, so
  // that a build cannot crowd denials out, and they may reach the disk a moment later.
  void RecordDetail(v1::Event event);

  // Past every limit, and the daemon hears of it now. False if the disk is full.
  bool RecordAtOnce(v1::Event event);

  // The daemon has stored it already, so it is only for the session to see.
  void NoteRecordedElsewhere(v1::Denial denial);

  // The latest different ones, oldest first. `only_new` leaves out those that it returned before.
  std::vector<v1::Event> RecentDenials(bool only_new);

  // Writes what is pending and the last record.
  void Close(v1::SessionEnded ended);

 private:
  void Write(const std::vector<v1::Event>& events);
  void PutToTrial(const v1::Event& event);
  void Drop(const v1::Event& event, int system_code = 0);
  std::vector<v1::Event> TakeCounts();
  bool HasRoom(bool important) const;
  void Mirror(const v1::Event& event);
  void KeepRecent(size_t key, const v1::Event& event);
  void FlushSoon();
  void FlushLoop();
  void Flush();

  const std::string session_;
  const Trial* trial_;
  size_t trial_records_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  SpoolWriter spool_;
  UniqueFd mirror_;
  size_t mirrored_bytes_ = 0;
  size_t records_ = 0;
  std::vector<v1::Event> details_;
  size_t detail_bytes_ = 0;
  uint64_t unrecorded_details_ = 0;
  std::unordered_set<size_t> seen_;
  std::unordered_map<size_t, v1::Event> repeats_;
  struct Recent {
    size_t key;
    v1::Event event;
    bool is_new = true;
  };
  std::list<Recent> recent_;
  std::map<int, uint64_t> dropped_;  // not yet in the spool, by errno; 0 is the limit
  bool flush_wanted_ = false;
  bool has_flusher_ = false;
  bool closed_ = false;
};

}  // namespace safehouse
