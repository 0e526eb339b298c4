#pragma once

#include "daemon/server/context.h"

namespace safehouse {

// Adds the Compiler, Policies and Teams RPCs, and starts syncing and exporting.
void StartPolicyService(const DaemonContext& context);

}  // namespace safehouse
