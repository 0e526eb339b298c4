#pragma once

#include "daemon/store/store.h"
#include "lib/ipc/locations.h"

// Each area of the daemon adds its gRPC services to the server, and starts its own threads.
namespace safehouse {

class RpcServer;
class SessionFeed;
class Teams;

// These, and all that the functions below make, last until the process ends. It ends without
// running destructors, so a background thread needs no way to stop.
struct DaemonContext {
  const Locations& locations;
  Store& store;
  RpcServer& server;
};

void StartStatusServices(const DaemonContext& context);
Teams& StartTeamService(const DaemonContext& context);
void StartPolicyServices(const DaemonContext& context, Teams& teams);
void StartGrantService(const DaemonContext& context);
Result<SessionFeed*> StartAuditServices(const DaemonContext& context);

}  // namespace safehouse
