#pragma once

#include "lib/compiler/plan.h"

namespace safehouse {

// Fills in the policy's [git]. Every policy's lists hold at once, so none can undo another's.
void LayerGit(const v1::CompileRequest& request, Plan& plan, const Governance& governance,
              v1::Policy& policy);

}  // namespace safehouse
