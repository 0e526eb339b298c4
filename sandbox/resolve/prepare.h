#pragma once

#include "sandbox/resolve/anchored_policy.h"

namespace safehouse {

// Asks the daemon for the policy that `options` come to, and anchors it. Changes no file.
// `meanwhile` runs at most once, while the daemon compiles.
Result<AnchoredPolicy> PreparePolicy(LaunchOptions options, std::function<void()> meanwhile = {});

void PrintWarnings(const AnchoredPolicy& anchored);

}  // namespace safehouse
