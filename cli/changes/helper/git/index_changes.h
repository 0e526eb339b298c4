#pragma once

#include <functional>
#include <string>

#include "cli/changes/helper/git/library.h"
#include "safehouse/v1/copies.pb.h"

namespace safehouse::copy {

// Adds to `update` what makes the user's index follow HEAD from one commit to another; either may
// be empty. Whatever else is staged stays. Fails with the reason if HEAD had better not move.
Result<> PlanIndexChanges(git_repository* repository, const std::string& from,
                          const std::string& to,
                          const std::function<bool(const std::string&)>& may_write,
                          v1::CopyRepositoryUpdate& update);

Result<> ChangeIndexInMemory(git_index* index, const v1::CopyRepositoryUpdate& update);

}  // namespace safehouse::copy
