#pragma once

#include "daemon/audit/session_feed.h"
#include "daemon/server/context.h"

namespace safehouse {

// Starts taking in spools, and adds the Sessions and Audit RPCs. The feed lasts as the process
// does.
Result<SessionFeed*> StartAuditService(const DaemonContext& context);

}  // namespace safehouse
