#pragma once

#include "daemon/server/context.h"

namespace safehouse {

// Starts each area of the daemon, which adds its RPCs to the table.
Result<> StartServices(const DaemonContext& context);

}  // namespace safehouse
