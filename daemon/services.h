#pragma once

#include "daemon/store/store.h"
#include "lib/ipc/locations.h"

// Each area of the daemon adds its gRPC services to the server, and starts its own threads.
namespace safehouse {

class AuditLog;
class Exporter;
class RpcServer;
class Teams;

// These, and all that the functions below make, last until the process ends. It ends without
// running destructors, so a background thread needs no way to stop.
struct DaemonContext {
  const Locations& locations;
  Store& store;
  RpcServer& server;
  Teams& teams;
  AuditLog& log;
  Exporter& exporter;
};

void StartStatusServices(const DaemonContext& context);
void StartTeamService(const DaemonContext& context);
void StartPolicyServices(const DaemonContext& context);
void StartGrantService(const DaemonContext& context);
void StartRequestService(const DaemonContext& context);
Result<> StartAuditServices(const DaemonContext& context);

}  // namespace safehouse
