#pragma once

#include "lib/compiler/plan.h"

namespace safehouse {

// Fills in the policy's [undo] and [limits]. Of several policies' limits the lowest holds. An
// option replaces that, and a team's locked limit caps them all.
Result<> LayerLimits(const v1::CompileRequest& request, Plan& plan, v1::Policy& policy);

}  // namespace safehouse
