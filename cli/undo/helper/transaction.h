#pragma once

#include "cli/undo/helper/plan.h"

// Makes an undo or a redo all or nothing, with the journal that `changes apply` has. In the store's
// pending/ folder:
//
//   record/  the history that this undo will have; moving it out of here commits the undo
//   N/       the journal for one root; `places` in it names the root and its staging folder's
//   parent
//
// Callers hold the store's lock.
namespace safehouse::undo {

// It gives `header` its id and its time.
Result<> CarryOut(const Plan& plan, v1::HistoryHeader header, const std::string& store);

// Finishes or takes back an interrupted one. Returns what the user should be told.
Result<Strings> RecoverUndo(const std::string& store);

}  // namespace safehouse::undo
