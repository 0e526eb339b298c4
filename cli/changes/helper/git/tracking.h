#pragma once

#include <string>
#include <vector>

#include "cli/changes/helper/git/copied_repository.h"
#include "cli/changes/helper/git/library.h"

// What `git remote add` and `git push -u` leave behind: a new remote, a branch's upstream, and the
// ref that says how much of the branch has been pushed. No other setting ever comes back.
namespace safehouse::copy {

// A setting that a session added or changed.
struct SettingChange {
  std::string key;
  std::string value;
  std::string obstacle{};  // once planned: why it cannot be brought back, if it cannot
};

struct IncomingTracking {
  v1::CopyTracking theirs;
  std::vector<SettingChange> settings;
  bool has_moved_refs = false;
  bool has_other_changes = true;  // to the configuration, or it cannot be told

  bool IsEmpty() const { return settings.empty() && !has_moved_refs; }
};

v1::CopyTracking ReadCopiedTracking(const v1::CopyInfo& info, const v1::CopyRepository& repository);

IncomingTracking FindTrackingChanges(const v1::CopyInfo& info,
                                     const v1::CopyRepository& repository);

// Adds to `update`. `theirs` are the copy's branches, and `result` the user's after the apply.
void PlanTracking(git_repository* combined, const v1::CopyRepository& repository,
                  const Refs& theirs, const Refs& result, IncomingTracking& tracking,
                  v1::CopyRepositoryUpdate& update);

// Makes what has been planned part of the next baseline.
void SettleTracking(const IncomingTracking& tracking, v1::CopyRepository& repository);

// Can be repeated. It leaves alone what someone else has changed, and returns warnings.
Strings UpdateTracking(const v1::CopyRepositoryUpdate& update, const std::string& message);

}  // namespace safehouse::copy
