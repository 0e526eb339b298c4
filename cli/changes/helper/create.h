#pragma once

#include <functional>
#include <string>

#include "cli/changes/helper/store.h"
#include "lib/base/strings.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse::copy {

// A copy with its lock held.
struct LockedCopy {
  Copy copy;
  UniqueFd lock;
};

// Files done, of how many. Never called from two threads at once.
using Progress = std::function<void(size_t, size_t)>;

struct NewSession {
  std::string id;
  Strings command;
  const v1::Policy& policy;  // its workdir is the project
  // The git directory outside the project that the session would write, if there is one.
  std::string shared_git;
  // The session sees the copy at the copy's own path, and not at the project's.
  bool runs_in_place = false;
  // Whether the session could mount an overlay on the file system of this empty folder.
  std::function<bool(const std::string&)> can_mount_overlay{};
};

// Copies what the session may read. A failure leaves nothing behind.
Result<LockedCopy> CreateCopy(const Store& store, const NewSession& session,
                              const Progress& progress);

// `name` is as for Store::Find.
Result<LockedCopy> ResumeCopy(const Store& store, std::string_view name, const NewSession& session);

}  // namespace safehouse::copy
