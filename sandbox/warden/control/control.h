#pragma once

#include "sandbox/warden/backend.h"

namespace safehouse {

// Answers the client's requests on `listener`, one at a time, for as long as the warden lives.
void ServeControl(UniqueFd listener, Session& session, Backend& backend);

}  // namespace safehouse
