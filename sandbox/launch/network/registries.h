#pragma once

#include "lib/base/strings.h"
#include "lib/ipc/locations.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

// The HOST:PORT of each http or https URL on those lines of a tool's `answer` that hold `key`.
Strings ServersIn(std::string_view answer, std::string_view key);

// Under an allowlist, allows the package registries that the user's own npm, pip, apt and conda
// are set up for, and the mirrors and providers that the user's variables name. Asking the tools is
// slow, so the answers are kept until their settings change.
void AddRegistryHosts(const v1::Policy& policy, const Locations& locations,
                      v1::NetworkPolicy& network);

}  // namespace safehouse
