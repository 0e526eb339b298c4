#pragma once

#include <vector>

#include "cli/changes/helper/git/incoming.h"
#include "cli/changes/helper/scan.h"

namespace safehouse::copy {

// Which changes a command is about.
struct Selection {
  Strings paths;  // relative to the project; none: everything, commits included
  bool skips_ignored = false;
};

// What a copy holds that the project does not.
struct ChangeSet {
  std::vector<Change> files;     // in order of path
  std::vector<Change> withheld;  // never applied; each has its obstacle
  std::vector<IncomingHistory> histories;
};

// Lists moved refs without reading a git object, which is all that is safe beside a running
// session.
Result<ChangeSet> FindChanges(const Workspace& workspace, const Selection& selection);

// Decides where those refs go. The caller holds the copy's lock.
void PlanHistories(const Workspace& workspace, ChangeSet& changes);

}  // namespace safehouse::copy
