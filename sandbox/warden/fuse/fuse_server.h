#pragma once

#include "sandbox/warden/linux/watch.h"

namespace safehouse {

// Serves the gate on a mounted FUSE `device`, from one new thread, for as long as the warden lives.
// With one thread, no name can change between its verdict and its use.
Result<> StartFuseServer(Watch& watch, UniqueFd device);

}  // namespace safehouse
