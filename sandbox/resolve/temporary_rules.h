#pragma once

#include "sandbox/resolve/resolved_policy.h"

// The defaults grant /tmp and the like. These keep that from reaching further than it should.
namespace safehouse {

// HOME stays closed wherever it lies.
void KeepHomeClosed(ResolvedPolicy& resolution);

// On Linux those trees are the session's own. Where something of the host's is shown inside one,
// the whole top-level folder that holds it is left out of the default grant and judged like the
// rest of the host.
void ResolvePrivateTrees(ResolvedPolicy& resolution);

// True for a rule that stands for a tmpfs of the session's own.
bool IsPrivateTreeRule(const v1::Policy& policy, const v1::FileRule& rule);

// True if the session has `access` to the host's file at `path`, not merely to a private one.
bool GrantsOnHost(const Evaluator& evaluator, v1::Access access, std::string_view path);

}  // namespace safehouse
