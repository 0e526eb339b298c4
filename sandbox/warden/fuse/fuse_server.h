#pragma once

#include "sandbox/warden/linux/session_context.h"

namespace safehouse {

// Serves the policy file system on a mounted FUSE `device`, from one new thread, for as long as the
// warden lives. With one thread, no name can change between its verdict and its use.
Result<> StartFuseServer(SessionContext& context, UniqueFd device);

}  // namespace safehouse
