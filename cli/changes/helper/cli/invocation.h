#pragma once

#include <string>

#include "cli/changes/helper/changes.h"
#include "cli/changes/helper/store.h"
#include "lib/base/arguments.h"

// The `changes` commands. Their operands are [ID [PATH...]].
namespace safehouse::copy {

struct Invocation : Arguments {
  Store store;
  std::string place;  // the current directory

  std::string Name() const { return operands.empty() ? "last" : operands[0]; }
  Result<Copy> FindCopy() const { return store.Find(Name(), place); }
  Result<Selection> Select(const Copy& copy) const;
};

// Each returns the exit status.
Result<int> ListCommand(const Invocation& invocation);
Result<int> DiffCommand(const Invocation& invocation);
Result<int> ApplyCommand(const Invocation& invocation);
Result<int> UndoCommand(const Invocation& invocation);
Result<int> DiscardCommand(const Invocation& invocation);

// After `copy` has turned out to hold nothing: the work that the user has in mind may be in
// another.
void MentionEarlierCopies(const Invocation& invocation, const Copy& copy);

// For `run --copy`: answers one CopyRequest on descriptor 3.
Result<int> ServeLaunch(const Invocation& invocation);

// Recovers every copy that needs it and is not in use, and says so.
void RecoverAll(const Store& store);

}  // namespace safehouse::copy
