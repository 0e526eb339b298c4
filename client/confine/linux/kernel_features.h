#pragma once

#include <vector>

#include "client/confine/confine.h"

namespace safehouse {

// What this kernel lets this user do.
struct KernelFeatures {
  int landlock_abi = 0;
  bool namespaces = false;
  bool fuse = false;
  bool listener = false;  // seccomp notification

  bool needs_pid_namespace() const;
};

// Where to start from: `namespaces` and `fuse` are only hopes until they have been tried.
//
// SAFEHOUSE_WITHOUT, a list such as "fuse,namespaces,listener,landlock-6", makes a launch do
// without those (for Landlock, without that ABI and later ones), to see what another machine gets.
Result<KernelFeatures> ExpectedFeatures();

std::vector<GuaranteeStatus> GuaranteesOf(const KernelFeatures& features, v1::NetworkMode network);

}  // namespace safehouse
