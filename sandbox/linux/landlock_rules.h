#pragma once

#include <optional>
#include <vector>

#include "sandbox/linux/kernel_features.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/mount_plan.h"

namespace safehouse {

// Inside the finished root, where mounts bound the files. Landlock adds signals, sockets, listed
// commands, and a way back to the host through /proc/self/fd. Empty if the kernel has none to add.
Result<std::optional<LandlockRuleset>> RulesBesideMounts(const ResolvedPolicy& resolution,
                                                         const MountPlan& plan, int abi,
                                                         const std::vector<int>& inherited);

// Without namespaces, where Landlock alone bounds the files. It can only grant whole trees, so a
// tree with a deny inside is granted piece by piece. The project cannot be: there the default
// denies are lost, and one that somebody wrote refuses the run.
Result<LandlockRuleset> RulesWithoutMounts(const ResolvedPolicy& resolution, int abi,
                                           const std::vector<int>& inherited);

}  // namespace safehouse
