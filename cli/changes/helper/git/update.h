#pragma once

#include <string>

#include "cli/changes/helper/git/copied_repository.h"
#include "cli/changes/helper/git/library.h"

// Reads and moves the refs and the index of the user's own repository.
namespace safehouse::copy {

Result<Refs> ReadOwnRefs(git_repository* repository);

// Fails if a link, or a changed pointer to the common directory, would send a write elsewhere.
Result<> RequireWritesStayInside(const v1::CopyRepositoryUpdate& update);

// Can be repeated after an interruption. A ref that someone else has moved is left alone, and
// named in the result.
Result<Strings> UpdateRepository(const v1::CopyRepositoryUpdate& update,
                                 const std::string& message);

// The lock files that UpdateRepository may take.
Strings LockFilesOf(const v1::CopyRepositoryUpdate& update);

v1::CopyRepositoryUpdate Reversed(v1::CopyRepositoryUpdate update);

// Adds to `update` what makes the user's index follow HEAD from one commit to another; either may
// be empty. Whatever else is staged stays. Fails with the reason if HEAD had better not move.
Result<> PlanIndexChanges(git_repository* repository, const std::string& from,
                          const std::string& to,
                          const std::function<bool(const std::string&)>& may_write,
                          v1::CopyRepositoryUpdate& update);

Result<> ChangeIndexInMemory(git_index* index, const v1::CopyRepositoryUpdate& update);

}  // namespace safehouse::copy
