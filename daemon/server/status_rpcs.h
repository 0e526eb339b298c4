#pragma once

#include "daemon/server/context.h"

namespace safehouse {

// Daemon/Status and gRPC health.
void AddStatusRpcs(const DaemonContext& context, bool socket_activated);

}  // namespace safehouse
