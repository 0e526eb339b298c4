#pragma once

#include "daemon/server/context.h"
#include "daemon/teams/teams.h"

namespace safehouse {

void AddTeamRpcs(const DaemonContext& context, Teams& teams);

}  // namespace safehouse
