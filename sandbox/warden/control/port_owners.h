#pragma once

#include <string>

#include "safehouse/v1/inside.pb.h"
#include "sandbox/warden/session.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {

// What lsof prints outside the session, where it can see who holds a socket. One more byte
// follows, which is "1" if it failed and "0" if not. Empty if it could not be started.
Result<std::string> ListPortOwners(const v1::InsideRequest::ListPorts& query,
                                   const Session& session, const Watchdog& watchdog);

}  // namespace safehouse
