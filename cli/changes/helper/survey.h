#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/changes/helper/contents.h"
#include "cli/changes/helper/create.h"
#include "lib/policy/evaluator.h"
#include "lib/tree/tree.h"

// The folders of a tree that is about to be copied, and how each is to be treated.
namespace safehouse::copy {

// Deeper paths are neither copied nor brought back.
inline constexpr size_t kLongestPath = 4096;

struct Folder {
  std::string path;
  size_t parent = 0;
  Node node{};                          // absent: it is out of reach, and left out
  std::vector<DirectoryEntry> files{};  // all that is no directory
  Strings subfolders{};
  bool is_ignored = false;
  bool is_git = false;         // a git directory, or in one
  bool is_carried = false;     // it goes into the overlay's lower layer
  bool holds_carried = false;  // so it is in both layers
};

struct Survey {
  std::vector<Folder> folders;  // by depth, from the root
  std::vector<size_t> levels;   // where each depth starts, and where the last one ends

  // Calls `work` with each folder of one depth, from several threads.
  Result<> ForEachAt(size_t depth, const std::function<Result<>(Folder&)>& work);
  size_t depths() const { return levels.size() - 1; }
};

// What vanished meanwhile, or is closed to the user too, is left out.
bool IsOutOfReach(const Error& error);

// Lists the folders that may hold something readable. `skipped` are absolute.
Result<Survey> SurveyTree(const Tree& tree, const Evaluator& evaluator, const Strings& skipped);

// Git's objects travel by id, so their files need no watching.
bool IsObjectDirectory(std::string_view path);

struct SnapshotRequest {
  const Tree& source;
  Survey& survey;
  std::string destination;  // does not exist yet
  std::string lower;        // nor does this, which takes the carried folders
  const Evaluator& evaluator;
  Contents* contents;  // null: keep no starting bytes
  const Progress& progress;
};

// Copies the files, directories and links that the policy lets a session read, and lists them in
// `baseline`, parents first.
Result<> TakeSnapshot(const SnapshotRequest& request, v1::CopyBaseline& baseline);

}  // namespace safehouse::copy
