#pragma once

#include <sys/types.h>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "lib/ipc/locations.h"

// The client's half of the life cycle that lib/ipc/daemon_contract.h describes.
namespace safehouse {

// A connection to this user's daemon, which is started if nothing listens.
Result<UniqueFd> ReachDaemon(const Locations& locations);

// Fails, saying why, inside a session that cannot reach the daemon's state.
Result<> CheckNotConfined(const Locations& locations);

// Returns the pid of the daemon that it stopped, or 0 if none was running.
Result<pid_t> StopDaemon(const Locations& locations);

}  // namespace safehouse
