#pragma once

#include <string>
#include <vector>

#include "cli/changes/helper/workspace.h"

namespace safehouse::copy {

// One path that differs between the baseline and the copy.
struct Change {
  std::string path;
  const v1::CopyEntry* start = nullptr;  // null: added
  v1::CopyEntry now;                     // without a node: deleted
  bool has_same_bytes = false;           // a file whose mode alone changed
  std::string obstacle;                  // why it cannot be brought back, if it cannot
  std::string ignored_root;              // see IgnoreRules

  const Node& before() const { return start != nullptr ? start->node() : Node::default_instance(); }
  const Node& after() const { return now.node(); }
};

// In order of path, so parents come first. Reads only files whose inode or change time moved.
Result<std::vector<Change>> ScanCopy(const Workspace& workspace);

}  // namespace safehouse::copy
