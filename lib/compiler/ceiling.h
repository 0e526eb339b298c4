#pragma once

#include <string_view>

#include "lib/compiler/selection.h"

// A team's ceiling holds because its rules are locked, and nothing reopens those. What is here
// locks what a forbidden feature would open, and refuses a request that could not be met.
namespace safehouse {

// Closes the sockets and credentials of forbidden modules, and locks the denies that they lift.
void LockForbidden(const v1::CompileRequest& request, const Selection& selection,
                   v1::Policy& policy);

// Refuses the user's own grants that the ceilings overrule or that could get round them.
Result<> JudgeRequest(const v1::CompileRequest& request, const Plan& plan,
                      const Selection& selection, const v1::Policy& policy);

// Whether a variable, or a pattern of them, may be passed. Refuses one that the user asked for.
Result<bool> JudgeVariable(std::string_view name, const v1::Origin& asker, const Plan& plan,
                           std::string_view home);

// The same for a name in `redact.reveal`, which a team also stops by forbidding project-secrets.
Result<bool> JudgeReveal(std::string_view name, const v1::Origin& asker, const Plan& plan,
                         const Selection& selection, std::string_view home);

}  // namespace safehouse
