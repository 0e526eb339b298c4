#pragma once

#include <string>

#include "lib/ipc/daemon_client.h"

namespace safehouse {

// At most five printable lines: what the session changed, which of those files run outside the
// sandbox, what it pushed, what it was refused, and how to review or undo it.
Result<std::string> ClosingReport(DaemonClient& daemon, const std::string& session);

}  // namespace safehouse
