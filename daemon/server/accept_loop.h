#pragma once

#include <functional>
#include <string>

#include "daemon/server/instance.h"
#include "daemon/server/rpc_server.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// Hands this user's connections to `server` until a signal asks us to stop, or `instance` can no
// longer be reached. Calls `ready` once signals are handled. Returns why it stopped.
std::string AcceptUntilStopped(UniqueFd listener, RpcServer& server, const DaemonInstance& instance,
                               const std::function<void()>& ready);

}  // namespace safehouse
