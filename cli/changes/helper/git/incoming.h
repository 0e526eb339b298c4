#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/changes/helper/git/copied_repository.h"
#include "cli/changes/helper/git/objects.h"
#include "cli/changes/helper/git/tracking.h"

namespace safehouse::copy {

// A branch, tag or HEAD that a session moved, and what apply will do about it.
struct RefChange {
  std::string name;
  std::string value;
  std::string destination;  // `name`, a ref beside it, or empty if it cannot be brought back
  std::string remark;       // why the destination differs, or that history was rewritten
  Strings commits;          // the newest few: short id and subject
};

struct IncomingHistory {
  v1::CopyRepository repository;  // once planned, with the refs of the next baseline
  Refs theirs;
  std::vector<RefChange> changes;
  IncomingTracking tracking;
  v1::CopyRepositoryUpdate update;
  std::optional<IncomingObjects> objects;  // absent if there is nothing to update

  bool HasUpdate() const {
    return objects &&
           update.refs_size() + update.tracking_refs_size() + update.settings_size() != 0;
  }
};

// A deleted ref does not count: a session never deletes the user's branches or tags.
IncomingHistory FindMovedRefs(const v1::CopyInfo& info, const v1::CopyRepository& repository);

// Decides how the moved refs come back, and changes no file. `may_write` judges paths relative to
// the project.
void PlanHistory(const std::string& copy_id, const v1::CopyInfo& info,
                 const std::function<bool(const std::string&)>& may_write,
                 IncomingHistory& history);

}  // namespace safehouse::copy
