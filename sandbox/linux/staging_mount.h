#pragma once

#include <sys/types.h>

#include <string_view>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/launch.pb.h"

namespace safehouse {

// A tmpfs in the session's mount namespace that no path leads to, because /dev is mounted over it.
// It holds a second mount of the root, from which masks are cloned, and the rename guards.
//
// The kernel refuses to rename or remove a name that is a mount point anywhere in the namespace.
// A rename guard is such a mount, made back here on a twin of the bind, so that the session's own
// view has no mount boundary at that directory and renames across it keep working.
class StagingMount {
 public:
  // `directory` is the attached, empty tmpfs, and `root` an attached mount of the root.
  static Result<StagingMount> Create(UniqueFd directory, int root, v1::Tier tier);
  static Result<StagingMount> Open(UniqueFd directory, v1::Tier tier);

  int fd() const { return directory_.get(); }

  // Without FUSE: the skeleton, writable.
  int root() const { return root_.get(); }

  // Without FUSE, adds `path` to the skeleton. With it, whatever the host has is there already.
  Result<> AddToRoot(std::string_view path, mode_t type) const;

  // Mounts the root's `path` over `target`.
  Result<> Mask(std::string_view path, mode_t type, int target) const;
  // Without FUSE: makes a masked folder refuse every name in it, where it would lack them.
  Result<> Seal(std::string_view path) const;

  // Keeps the folder or link at `path`, which lies in the writable `bind`, from being renamed or
  // removed. It costs one mount, and none if the name has a guard already. Guard a folder before
  // what is in it.
  Result<> GuardName(int session_root, std::string_view bind, std::string_view path) const;

 private:
  UniqueFd directory_;
  UniqueFd root_;
  v1::Tier tier_ = v1::TIER_FULL;
};

}  // namespace safehouse
