#pragma once

#include "sandbox/launch/confine.h"
#include "sandbox/linux/namespaces.h"

namespace safehouse {

// How the warden can read the paths that a session's system calls name.
enum class MemoryAccess { kDirect, kThroughAncestor, kNone };

// What this kernel lets this user do.
struct KernelFeatures {
  int landlock_abi = 0;
  v1::Tier tier = v1::TIER_FULL;
  bool listener = true;  // seccomp notification
  bool own_proc = true;  // a container that masks parts of /proc forbids mounting another
  bool withheld_by_apparmor = false;  // why there are no namespaces
  int64_t least_ptrace_scope = 0;

  bool has_mounts() const { return tier > v1::TIER_LANDLOCK_ONLY; }
  bool needs_pid_namespace() const;
  MemoryAccess memory_access() const;
};

// Where to start from: the tier is only a hope until EnterTier has tried it.
//
// SAFEHOUSE_WITHOUT, a list such as "fuse,namespaces,listener,tracing,landlock-6", makes a launch
// do without those (for Landlock, without that ABI and later ones), to see what another machine
// gets.
Result<KernelFeatures> ExpectedFeatures();

// The one place where the tier is chosen: enters the best that the kernel grants, and lowers
// `features.tier` to it. Only the full tier has a FUSE mount.
Result<FuseMount> EnterTier(KernelFeatures& features, bool private_network);

Guarantees GuaranteesOf(const KernelFeatures& features, v1::NetworkMode network);

}  // namespace safehouse
