#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/changes/helper/files/tree.h"
#include "lib/policy/evaluator.h"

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

}  // namespace safehouse::copy
