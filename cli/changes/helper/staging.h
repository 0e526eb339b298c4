#pragma once

#include <vector>

#include "cli/changes/helper/edits.h"

namespace safehouse::copy {

// A folder on the project's file system, through which edits are made by renames
// alone: new files wait in it, and replaced ones are moved into it. What is in it therefore tells
// how far the edits got, and taking them back needs no room on the disk.
class Staging {
 public:
  Staging(const Tree& project, Tree folder) : project_(project), folder_(std::move(folder)) {}

  // Makes each new file, and records the edits and the modes of directories in `journal`. Leaves
  // the rest of the project alone.
  Result<> Prepare(const std::vector<Edit>& edits, const Tree& source,
                   v1::CopyJournal& journal) const;

  // Fails if a path is no longer as the journal expects.
  Result<> Perform(const v1::CopyJournal& journal) const;

  // Puts the file that an edit has replaced into `directory`.
  Result<> SaveReplaced(int number, const v1::CopyEdit& edit, int directory,
                        const std::string& name) const;

  // Takes back however much of Perform was done, and can be repeated. Returns the old files that
  // had to be put beside their place, because someone has written there since.
  Result<Strings> RollBack(const v1::CopyJournal& journal) const;

 private:
  Result<> TakeOut(const v1::CopyEdit& edit, int number) const;
  Result<> PutIn(const v1::CopyEdit& edit, int number) const;
  Result<> Withdraw(const v1::CopyEdit& edit, int number) const;
  Result<> Restore(const v1::CopyEdit& edit, int number, Strings& displaced) const;
  Result<> ChangeMode(const std::string& path, uint32_t from, uint32_t to) const;

  const Tree& project_;
  Tree folder_;
};

}  // namespace safehouse::copy
