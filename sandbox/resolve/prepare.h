#pragma once

#include "safehouse/v1/copies.pb.h"
#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// Asks the daemon for the policy that `options` come to, and resolves it. Changes no file
// but the launch history. `meanwhile` runs at most once, while the daemon compiles.
Result<ResolvedPolicy> PreparePolicy(LaunchOptions options, std::function<void()> meanwhile = {});

// Two things are known only once a launch is under way. Each uses up the policy and gives another,
// before the warden has seen it: the copy that `--copy` has made, and the session's own folder.
ResolvedPolicy OnCopy(ResolvedPolicy resolution, const v1::CopyInfo& info);
ResolvedPolicy WithSessionFolder(ResolvedPolicy resolution, const SessionFolder& folder);

void PrintWarnings(const ResolvedPolicy& resolution);

}  // namespace safehouse
