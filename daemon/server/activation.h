#pragma once

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// The listening socket that systemd or launchd opened for us, close-on-exec; an empty descriptor
// when the daemon was started some other way. Call it once, before any thread starts.
Result<UniqueFd> TakeActivatedSocket();

}  // namespace safehouse
