#pragma once

#include "daemon/server/context.h"

namespace safehouse {

class Teams;

// Adds the Compiler, Policies and Teams RPCs, and starts syncing and exporting. What it returns
// lasts as the process does.
Teams& StartPolicyService(const DaemonContext& context);

}  // namespace safehouse
