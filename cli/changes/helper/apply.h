#pragma once

#include <map>
#include <vector>

#include "cli/changes/helper/changes.h"
#include "cli/changes/helper/edits.h"

// Callers hold the copy's lock from planning to the end.
namespace safehouse::copy {

struct ApplyPlan {
  ChangeSet changes;
  std::vector<Edit> edits;
  std::vector<Conflict> conflicts;
  Strings merged;
  // Changes that need no edit, with what the project has at their paths.
  std::map<std::string, Node> settled;

  bool IsEmpty() const;
};

// Changes nothing.
Result<ApplyPlan> PlanApply(const Workspace& workspace, const Selection& selection);

// Makes the plan's edits, leaving its conflicts in the copy. Returns warnings.
Result<Strings> Apply(const Store& store, Workspace& workspace, const ApplyPlan& plan);

// What one change comes to, given what the user has done to the path meanwhile.
struct Resolution {
  std::optional<Edit> edit;  // absent if the project is already so, or on a conflict
  std::string conflict;
  bool is_merge = false;  // both sides changed it
  Node current;
};

Result<Resolution> ResolveChange(const Workspace& workspace, ProjectView& project,
                                 const Change& change);

// Callers hold the copy's lock from planning to the end.

struct UndoPlan {
  v1::CopyJournal journal;
  std::vector<Edit> edits;
  std::vector<Conflict> conflicts;  // paths and refs that have changed since the apply
  size_t left_alone = 0;            // such paths that are no conflict, since nothing is lost
};

// When the latest apply in force was made; 0 if there is none.
int64_t LastAppliedMicros(const Copy& copy);

// Changes nothing.
Result<UndoPlan> PlanUndo(const Copy& copy);

// Takes back the latest apply, but for the plan's conflicts. Returns warnings.
Result<Strings> Undo(const Store& store, const Copy& copy, const UndoPlan& plan);

}  // namespace safehouse::copy
