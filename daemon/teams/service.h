#pragma once

#include "daemon/server/context.h"
#include "daemon/teams/teams.h"

namespace safehouse {

// Adds the Teams RPCs, and starts syncing and exporting. The result lasts as the process does.
Teams& StartTeamService(const DaemonContext& context);

}  // namespace safehouse
