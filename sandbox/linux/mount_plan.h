#pragma once

#include <map>
#include <set>
#include <string>

#include "sandbox/linux/mount_table.h"
#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// How a policy becomes mounts. At the bottom is the root, where nothing is open unless the warden
// says so by name. A bind is an optimisation for a tree whose verdict is the same throughout, and
// the root is mounted again over each exception inside one.
struct MountPlan {
  v1::Tier tier = v1::TIER_FULL;
  MountTable table;
  std::map<std::string, std::string> links;  // to make wherever no bind shows them: path, target
  std::set<std::string> rename_guards;  // names that must not move, or a rule would lose its file
  Strings sockets;   // host sockets, or folders of them, that may be connected to
  Strings passages;  // closed directories that must exist, such as the current one
};

Result<MountPlan> PlanMounts(const ResolvedPolicy& resolution, v1::Tier tier);

// Without FUSE, only what exists can be masked. Creates Safehouse's own directories wherever the
// session could otherwise create them itself.
Result<> CreateOwnDirectories(const ResolvedPolicy& resolution);

}  // namespace safehouse
