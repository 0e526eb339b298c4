#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "sandbox/warden/session.h"

namespace safehouse {

// Reports changes to files that run outside the sandbox later, where refusing them is impossible or
// would break a checkout. Each report carries the command that reverts it.
class ChangeReporter {
 public:
  explicit ChangeReporter(Session& session) : session_(session) {}

  // Before the session writes `path`: remembers what is there, and who is changing it.
  void NoteWriteIntent(const std::string& path, const Actor& actor);

  // The session may change `path`, or anything under it, by a call that does not name the file.
  void NoteUnseenWrites(const std::string& path);

  enum class Seen {
    kAtStart,  // by the first look at its folder, so it may be older than the session
    kLater,
  };

  // Compares `path`, which a WATCH rule covers, with what was there before.
  void Check(const std::string& path, Seen seen);

  // Checks every path that the session meant to write.
  void CheckIntents();

  // A name that `rule` protects has been created all the same.
  void ReportAppearance(const std::string& path, const v1::FileRule& rule);

 private:
  struct Snapshot {
    mode_t type = 0;
    std::string content;  // a link's target; the change time of a file too large to keep
    bool complete = true;
    size_t cost = 0;  // towards the limit on what is kept
    bool operator==(const Snapshot&) const = default;
  };
  struct History {
    std::optional<Snapshot> original;  // unknown if it changed before the first look
    Snapshot latest;
    Actor actor;
    std::string reported{};  // for a file watched by key: what was last said of it
  };

  Snapshot Take(const std::string& path);
  bool IsSomeoneElses(const std::string& path, const History& history) const;
  void ReportEdit(const std::string& path, const History& history, std::string_view why,
                  const std::string& revert);
  void CheckJsonKeys(const std::string& path, const v1::FileRule& rule, History& history);
  void CheckGitFile(const std::string& path, const History& history);
  void CheckGitConfig(const std::string& path, const History& history);
  void CheckGitWorktree(const std::string& path, const History& history);
  std::string BackupPath(const std::string& host, std::string_view version) const;
  std::string RevertCommand(const std::string& path, const History& history) const;
  void Report(const std::string& path, const Actor& actor, std::string_view why,
              const std::string& revert, bool announce);

  Session& session_;
  std::recursive_mutex mutex_;
  std::map<std::string, History> histories_;
  std::set<std::string, std::less<>> unseen_writes_;
  size_t kept_bytes_ = 0;
  int announcements_ = 0;
};

}  // namespace safehouse
