#pragma once

#include <vector>

#include "sandbox/launch/confine.h"

namespace safehouse {

// How the warden can read the paths that a session's system calls name.
enum class MemoryAccess { kDirect, kThroughAncestor, kNone };

// What this kernel lets this user do.
struct KernelFeatures {
  int landlock_abi = 0;
  bool namespaces = false;
  bool fuse = false;
  bool listener = false;  // seccomp notification
  bool own_proc = true;   // a container that masks parts of /proc forbids mounting another
  bool withheld_by_apparmor = false;  // why there are no namespaces
  int64_t least_ptrace_scope = 0;

  bool needs_pid_namespace() const;
  MemoryAccess memory_access() const;
};

// Where to start from: `namespaces` and `fuse` are only hopes until they have been tried.
//
// SAFEHOUSE_WITHOUT, a list such as "fuse,namespaces,listener,tracing,landlock-6", makes a launch
// do without those (for Landlock, without that ABI and later ones), to see what another machine
// gets.
Result<KernelFeatures> ExpectedFeatures();

std::vector<GuaranteeStatus> GuaranteesOf(const KernelFeatures& features, v1::NetworkMode network);

}  // namespace safehouse
