#pragma once

#include "daemon/server/context.h"
#include "daemon/teams/teams.h"

namespace safehouse {

// Compiler and Policies.
void AddPolicyRpcs(const DaemonContext& context, Teams& teams);

}  // namespace safehouse
