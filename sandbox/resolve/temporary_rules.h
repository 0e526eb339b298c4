#pragma once

#include "sandbox/resolve/resolved_policy.h"

// The defaults grant /tmp and the like. On Linux those trees are the session's own.
namespace safehouse {

// True for a rule that stands for a tmpfs of the session's own.
bool IsPrivateTreeRule(const v1::Policy& policy, const v1::FileRule& rule);

// True if the session has `access` to the host's file at `path`, not merely to a private one.
bool GrantsOnHost(const Evaluator& evaluator, v1::Access access, std::string_view path);

}  // namespace safehouse
