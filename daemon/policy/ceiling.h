#pragma once

#include <string_view>

#include "daemon/policy/selection.h"

// A team's ceiling holds because its rules are locked, and nothing reopens those. What is here
// locks what a forbidden feature would open, and refuses a request that could not be met.
namespace safehouse {

// True for what the user wrote or typed, as against a default of Safehouse's or a team's.
bool IsUsersOwn(const v1::Origin& origin);

Failure RefuseForbidden(std::string_view what, const v1::Origin& asker, std::string_view rule,
                        const v1::Origin& lock, std::string_view home);

// Closes the sockets and credentials of forbidden modules, and locks the denies that they lift.
void LockForbidden(const v1::CompileRequest& request, const Selection& selection,
                   v1::Policy& policy);

// Refuses the user's own grants that the ceilings overrule or that could get round them.
Result<> JudgeRequest(const v1::CompileRequest& request, const Plan& plan,
                      const Selection& selection, const v1::Policy& policy);

// Whether a variable, or a pattern of them, may be passed. Refuses one that the user asked for.
Result<bool> JudgeVariable(std::string_view name, const v1::Origin& asker, const Plan& plan,
                           std::string_view home);

}  // namespace safehouse
