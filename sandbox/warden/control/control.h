#pragma once

#include "sandbox/resolve/launch_history.h"
#include "sandbox/warden/backend.h"

namespace safehouse {

// Answers the client's requests on `listener`, one at a time, for as long as the warden lives.
void ServeControl(UniqueFd listener, Session& session, Backend& backend, WritePeriods& periods);

}  // namespace safehouse
