#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "sandbox/guard/file_operation.h"
#include "sandbox/warden/history/linux/command_tree.h"
#include "sandbox/warden/history/versions.h"

namespace safehouse {

// Saves each file just before the session changes it, once in each step. A moment after the change
// it notes what the session left there, so that undo can tell later edits from the session's own.
//
// It is told of a call that has yet to run, which may then fail. It may be told of one call twice.
class WriteTracker {
 public:
  WriteTracker(Session& session, CommandTree& commands, int host_root);

  // For an operation that has been allowed. Any thread may call it.
  void BeforeChange(pid_t thread, const FileOperation& operation);

 private:
  using Clock = std::chrono::steady_clock;

  enum class Intent { kWrite, kRemove, kChangeMode, kMove };
  enum class Urgency {
    kWhenOver,  // note the outcome only once the call has run and the file is closed
    kSoFar,     // note it now, and again when it is over
    kLast,      // note it now, and forget the path
    kAtEnd,     // the same, when no process is left to write
  };

  struct Caller {
    pid_t thread = 0;
    uint32_t step = 0;
  };

  // The latest change to one path.
  struct Tracked {
    uint64_t change = 0;
    Caller caller;                   // of the latest call
    Intent intent = Intent::kWrite;  // the first in this change
    Stamp before;
    Saved saved{};  // of `before`
    Saved saved_after{};
    bool is_linked = false;     // `saved` is another name of the file itself
    uint64_t shared_inode = 0;  // of a file that was changed in place while it had other names
    uint64_t moved_inode = 0;
    std::string moved_from{};
    Stamp latest;  // just before the latest call, or when the outcome was noted
    bool is_over = false;
    Clock::time_point touched;
  };

  void MakeRoom();
  void Touch(Caller caller, const std::string& path, Intent intent);
  void TouchTree(Caller caller, const std::string& walked, const std::string& touched);
  void BeforeRename(pid_t thread, const FileOperation& operation);
  void BeforeMove(Caller caller, const FileOperation& operation, uint64_t inode);
  void Save(const Sighting& seen, bool may_link, v1::HistoryVersion& version, Tracked& tracked);
  static bool IsPartOf(const Tracked& tracked, uint32_t step, Intent intent, const Stamp& now);
  bool MayYetRun(const Tracked& tracked) const;

  // Each of these four needs the path's lock.
  std::optional<Tracked> Find(const std::string& path);
  void Remember(const std::string& path, Tracked tracked);
  bool Settle(const std::string& path, Urgency urgency);
  bool NoteOutcome(const std::string& path, Tracked& tracked, const Sighting& seen, int file);

  void SettleAll(const std::string& prefix, Urgency urgency);
  void ForgetSmallFiles(Clock::time_point touched_before);
  void SettleInBackground();
  std::mutex& LockOf(const std::string& path);
  UniqueFd OpenParent(const std::string& path) const;

  SessionHistory& history_;
  CommandTree& commands_;
  const int host_root_;
  bool is_on_ = false;
  std::array<std::mutex, 64> path_locks_;  // so that copying a large file holds up few others

  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, Tracked> under_way_;
  std::map<std::string, Tracked> over_;  // lets a step change a path again without saving it again
  bool has_thread_ = false;
  bool has_news_ = false;
};

}  // namespace safehouse
