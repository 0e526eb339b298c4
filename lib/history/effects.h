#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "lib/history/records.h"

// What a run of changes comes to, for people to read.
namespace safehouse {

// Several changes to one path, as one.
struct NetChange {
  enum class Kind { kCreated, kChanged, kDeleted, kRenamed };

  std::string path;
  const RecordedChange* first;
  const RecordedChange* last;
  Kind kind = Kind::kChanged;
};

struct Effects {
  std::vector<NetChange> files;    // and links, and renamed folders; in order of path
  std::vector<NetChange> folders;  // created, deleted, or given another mode
  std::vector<NetChange> git;      // in git's directories, without its scratch files
  std::vector<const RecordedChange*> gaps;

  size_t Count(NetChange::Kind kind) const;
  // "12 files deleted, 1 changed". Empty if nothing changed.
  std::string Describe() const;
};

Effects SumUp(const History& history, std::span<const RecordedChange* const> changes);

// True for what git writes in passing, such as ORIG_HEAD and most reflogs. Losing a change to one
// loses no work. `path` is from History::PathInGit.
bool IsGitScratch(std::string_view path);

}  // namespace safehouse
