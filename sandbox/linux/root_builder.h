#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sandbox/linux/mount_plan.h"
#include "sandbox/linux/staging_mount.h"

namespace safehouse {

inline constexpr std::string_view kInfoDirectoryInside = "/dev/safehouse";

// What the warden needs of the tree once it is built.
struct BuiltRoot {
  StagingMount staging;
  UniqueFd info_directory;  // writable, unlike the session's view of it
  std::vector<std::pair<std::string, UniqueFd>> private_trees;
};

// Builds the plan's tree and makes it this process's root, with nothing else of the host left
// mounted. The root is `fuse_mount`, or with binds only a skeleton. With `own_processes` the caller
// is in a new PID namespace, and gets a /proc for it.
Result<BuiltRoot> BuildRoot(const ResolvedPolicy& resolution, const MountPlan& plan,
                            UniqueFd fuse_mount, bool own_processes);

}  // namespace safehouse
