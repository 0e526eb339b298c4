#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/undo/helper/virtual_tree.h"

namespace safehouse::undo {

// What to take back.
struct Selection {
  struct Change {
    const History* history;
    const RecordedChange* change;
  };
  std::vector<Change> changes;  // oldest first
  Strings paths;                // none: all

  // Adds the names that renames among `changes` gave those paths, or took from them.
  void FollowRenames();
  bool Includes(const std::string& path) const;
};

// The selected changes, run backwards over a virtual tree.
struct Reversal {
  VirtualTree tree;
  std::map<std::string, std::string> conflicts;  // by path, with the reason
  std::vector<Loss> gaps;                        // that no cell stands for
  std::vector<Selection::Change> reversed;
};

// Changes nothing in the project.
Result<> Reverse(const Selection& selection, Reversal& reversal);

// The repository's directory, if `path` is one of its objects or a folder of them.
std::optional<std::string> RepositoryOfObject(const History& history, const std::string& path);

}  // namespace safehouse::undo
