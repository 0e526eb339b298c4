#pragma once

#include <cstdint>

#include "daemon/store/store.h"
#include "daemon/teams/teams.h"

namespace safehouse {

// Adds a status record to the log if the latest is an hour old, or if Safehouse or a set has
// another version now. With `if_sessions_ran`, a session since then is cause enough. Returns when
// the next is due.
Result<int64_t> RecordStatusIfDue(Store& store, Teams& teams, bool if_sessions_ran);

}  // namespace safehouse
