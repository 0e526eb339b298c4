#pragma once

#include "client/launch/anchored_policy.h"

namespace safehouse {

// Asks the daemon for the policy that `options` come to, and anchors it. Changes no file.
Result<AnchoredPolicy> PreparePolicy(LaunchOptions options);

void PrintWarnings(const AnchoredPolicy& anchored);

}  // namespace safehouse
