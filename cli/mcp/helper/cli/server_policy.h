#pragma once

#include "cli/mcp/helper/servers.h"
#include "sandbox/resolve/resolved_policy.h"

// The policy under which a wrapped server would run, worked out as a launch does.
namespace safehouse::mcp {

// `line` starts with `safehouse run`. A stranger may have written it, so an option that would run
// or change something is refused.
Result<ResolvedPolicy> PolicyOfServer(const ConfigFile& file, const Server& server,
                                      const Strings& line);

// What keeps the policy from confining, in plain words: ways out, HOME, sensitive paths.
Strings GapsIn(const ResolvedPolicy& resolution);

// True if `path` is closed only because nothing grants it, and is known to hold no secret.
bool IsSafeToGrant(const ResolvedPolicy& defaults, const std::string& path);

}  // namespace safehouse::mcp
