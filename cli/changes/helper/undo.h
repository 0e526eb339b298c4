#pragma once

#include <vector>

#include "cli/changes/helper/edits.h"
#include "cli/changes/helper/store.h"

// Callers hold the copy's lock from planning to the end.
namespace safehouse::copy {

struct UndoPlan {
  v1::CopyJournal journal;
  std::vector<Edit> edits;
  std::vector<Conflict> conflicts;  // paths and refs that have changed since the apply
};

// When the latest apply in force was made; 0 if there is none.
int64_t LastAppliedMicros(const Copy& copy);

// Changes nothing.
Result<UndoPlan> PlanUndo(const Copy& copy);

// Takes back the latest apply, but for the plan's conflicts. Returns warnings.
Result<Strings> Undo(const Store& store, const Copy& copy, const UndoPlan& plan);

}  // namespace safehouse::copy
