#pragma once

#include "daemon/server/rpc_table.h"
#include "daemon/store/store.h"
#include "lib/ipc/locations.h"

namespace safehouse {

// What each area of the daemon is given at start. All of it lasts until the process ends, which
// it does without running destructors: a background thread needs no way to stop.
struct DaemonContext {
  const Locations& locations;
  Store& store;
  RpcTable& rpcs;
};

}  // namespace safehouse
