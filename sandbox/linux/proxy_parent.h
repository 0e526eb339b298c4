#pragma once

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// Where a launch cannot simply exec, the calling process stays behind as the command's proxy
// parent: it passes signals on, stops when the command stops, and ends as the command ends. Each of
// these returns in the process that goes on to become the command.
namespace safehouse {

// The proxy parent holds `kept` open, and nothing else.
Result<> ContinueBehindProxyParent(int kept);

// Yama lets only an ancestor read a process's memory, and the warden is none. So a keeper stands
// between the proxy parent and the command, adopts orphans, and stays until the last has ended.
// Returns the socket on which it reads for the warden.
Result<UniqueFd> ContinueBehindMemoryRelay();

// A container's first process inherits every orphan, and its end kills the warden in mid-record.
// Does nothing in any other process.
Result<> ContinueBehindInitIfFirst();

}  // namespace safehouse
