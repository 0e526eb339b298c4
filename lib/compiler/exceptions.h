#pragma once

#include <string_view>

#include "lib/compiler/plan.h"

namespace safehouse {

// An [[exception]] takes something out of its own team's ceilings. It grants hosts, as a locked
// list does. Whatever else it frees, a member still has to ask for.

// Finds those that hold for the request, and rewrites the plan's ceilings by them.
void PlanExceptions(const v1::CompileRequest& request, const Governance& governance, Plan& plan);

// Takes their paths and hosts out of the locked denies, and lists them in the policy.
void ApplyExceptions(const v1::CompileRequest& request, const Plan& plan, v1::Policy& policy);

// True if one of them lets the variables `name` past `deny`, a statement of `ceiling`.
bool ExceptsVariable(const Plan& plan, const Section& ceiling, const Statement& deny,
                     std::string_view name);

}  // namespace safehouse
