#pragma once

#include <functional>
#include <vector>

#include "cli/changes/helper/edits.h"
#include "cli/changes/helper/staging.h"
#include "cli/changes/helper/store.h"

// Makes an apply or an undo all or nothing. The journal in the copy's pending/ folder has a name
// for each phase:
//
//   staging    new files are being made in the project's staging folder; remove that folder
//   moving     files are being exchanged; move them back
//   committed  the files are in place; move the refs, and tidy up
//
// Callers hold the copy's lock.
namespace safehouse::copy {

struct Transaction {
  v1::CopyJournal journal;  // without its edits
  std::vector<Edit> edits;
  const Tree& source;
  // Runs before any file moves, with the edits as they were staged.
  std::function<Result<>(const v1::CopyJournal&, const std::string& pending)> on_staged;
};

// Both return what the user should be warned of, and leave interrupts held until that is told.
// Recover first. An interrupt before the commit rolls the transaction back.
Result<Strings> RunTransaction(const Store& store, const Copy& copy, Transaction transaction);
// Finishes or takes back an interrupted transaction, if there is one.
Result<Strings> Recover(const Store& store, const Copy& copy);

bool NeedsRecovery(const Copy& copy);

// The phases by themselves, which `safehouse undo` also uses.

struct JournalPlaces {
  std::string pending;
  const Tree& project;
  const Tree& staging_parent;  // on the project's file system
};

// Gets as far as the phase `moving`, with no file moved yet.
Result<Staging> Stage(const JournalPlaces& places, Transaction& transaction);
// Moves the files back, if that phase was reached. Returns what the user should be warned of.
Result<Strings> RollBack(const JournalPlaces& places);
Result<> RemoveStagingFolder(const JournalPlaces& places);
// Adds to the `error` that stopped a transaction how rolling it back went.
Failure AfterRollingBack(Error error, const Result<Strings>& warnings);

// Ctrl-C, Ctrl-\, SIGTERM and SIGHUP wait while the project is neither as it was nor as it will be.

void HoldInterrupts();
// Fails if one is waiting.
Result<> CheckNotInterrupted();
// One that is waiting now ends the program.
void ReleaseInterrupts();

}  // namespace safehouse::copy
