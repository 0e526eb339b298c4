#pragma once

#include <sys/types.h>

#include "lib/base/result.h"

namespace safehouse {

// The effective user at the other end of a connected Unix socket.
Result<uid_t> PeerUser(int socket);

}  // namespace safehouse
