#pragma once

#include "lib/base/result.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

// Fails if a team forbids `grant`, or if adding it to `policy` would not open its path.
Result<> CheckFileGrant(const v1::Policy& policy, const v1::FileRule& grant);

}  // namespace safehouse
