#pragma once

#include <list>
#include <string>
#include <vector>

#include "lib/history/effects.h"
#include "lib/ipc/locations.h"

namespace safehouse::undo {

inline constexpr size_t kLargestMerge = size_t{32} << 20;

// One step of a session, as `history` shows it.
struct Step {
  const History* history;
  const v1::HistoryStep* record;
  std::vector<const RecordedChange*> changes{};
  Effects effects{};

  bool IsUndone() const;
  std::string Title() const;  // printable: "`git clean -fdx`", "edits by claude"
};

// Something that an undo cannot bring back.
struct Loss {
  std::string path;
  std::string reason;
  bool can_be_made_again = false;
};

// The store, as it was when a command began.
class Histories {
 public:
  // Has every running session write what it has, and first finishes or takes back an interrupted
  // undo. With `locks`, no other undo can begin until this is gone.
  static Result<Histories> Open(bool locks);

  const std::string& store() const { return store_; }
  const std::string& place() const { return place_; }
  const std::vector<HistoryFolder>& all() const { return all_; }

  // Those that cover the current directory, or that worked in its repository. The latest first.
  std::vector<const HistoryFolder*> OfThisProject(v1::HistoryHeader::Kind kind) const;

  Result<const History*> Read(const HistoryFolder& folder);
  // By an id, the start of one, or "last". Null, with the whole `id`, if that session has none.
  Result<const History*> FindSession(const std::string& reference, std::string& id);
  // This project's latest session that changed something; null if there is none.
  Result<const History*> LatestWithSteps();

  // The id of a session in this project that began after `micros` with undo off; empty if none did.
  std::string UnsavedSessionSince(int64_t micros) const;

  // Printable, and relative to the current directory where that is short.
  std::string Shown(const std::string& path) const;

 private:
  Locations locations_;
  std::string store_;
  std::string place_;
  UniqueFd lock_;
  std::vector<HistoryFolder> all_;
  std::list<History> read_;
};

// Without those that changed nothing that matters, such as a `git status`.
std::vector<Step> StepsOf(const History& history);

// Why the version from before `change` cannot be had; absent if it can.
std::optional<Loss> LossIn(const History& history, const RecordedChange& change);
// What the history is known to lack, beyond any one path.
Strings CaveatsOf(const History& history);

}  // namespace safehouse::undo
