#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// Asks the daemon for the policy that `options` come to, and resolves it. Changes no file.
// `meanwhile` runs at most once, while the daemon compiles.
Result<ResolvedPolicy> PreparePolicy(LaunchOptions options, std::function<void()> meanwhile = {});

void PrintWarnings(const ResolvedPolicy& resolution);

}  // namespace safehouse
