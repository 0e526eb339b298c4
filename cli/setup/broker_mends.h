#pragma once

#include "cli/setup/mends.h"

namespace safehouse {

// The features git-remote, git-sign and gh, where the user has a use for them and lacks them.
Mends BrokerMends(const v1::Policy& policy, const Locations& locations);

}  // namespace safehouse
