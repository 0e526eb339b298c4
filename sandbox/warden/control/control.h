#pragma once

#include "sandbox/resolve/launch_history.h"
#include "sandbox/warden/backend.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {

// What the two sockets of a warden act on.
struct Controlled {
  Session& session;
  Backend& backend;
  WritePeriods& periods;
  Watchdog& watchdog;
};

// Serves the user's commands on `outside`, and the session's own programs on `inside`, for as long
// as the warden lives.
void ServeControl(UniqueFd outside, UniqueFd inside, const Controlled& controlled);

// Call it before the warden ends. An answer can let the session finish before the user's command
// has been told that it took effect.
void AwaitControlReplies();

}  // namespace safehouse
