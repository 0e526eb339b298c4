#include "daemon/server/status_rpcs.h"

#include <unistd.h>

#include "grpc/health/v1/health.pb.h"
#include "lib/base/clock.h"
#include "lib/ipc/version.h"
#include "safehouse/v1/daemon.pb.h"

namespace safehouse {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse HealthOf(const RpcTable& rpcs, const std::string& service) {
  const auto belongs = [&](const RpcTable::Method& method) {
    return service.empty() || method.name.starts_with(service + "/");
  };
  HealthCheckResponse health;
  health.set_status(std::any_of(rpcs.methods().begin(), rpcs.methods().end(), belongs)
                        ? HealthCheckResponse::SERVING
                        : HealthCheckResponse::SERVICE_UNKNOWN);
  return health;
}

// gRPC's own health service would add threads that wake every second.
void AddHealthRpcs(RpcTable& rpcs) {
  rpcs.Unary<HealthCheckRequest>(
      "grpc.health.v1.Health/Check",
      [&rpcs](const HealthCheckRequest& request) -> Result<HealthCheckResponse> {
        HealthCheckResponse health = HealthOf(rpcs, request.service());
        if (health.status() == HealthCheckResponse::SERVING) return health;
        return FailWithCode(ENOENT, "unknown service");
      });
  rpcs.Streaming<HealthCheckRequest>(
      "grpc.health.v1.Health/Watch",
      [&rpcs](const HealthCheckRequest& request, RpcReplies& replies) -> Result<> {
        TRY(replies.Send(HealthOf(rpcs, request.service())));
        return replies.WaitForWake();
      });
}

}  // namespace

void AddStatusRpcs(const DaemonContext& context, bool socket_activated) {
  AddHealthRpcs(context.rpcs);
  v1::DaemonStatus fixed;
  fixed.set_pid(getpid());
  fixed.set_version(std::string(kVersion));
  fixed.set_started_micros(NowMicros());
  fixed.set_socket_activated(socket_activated);
  context.rpcs.Unary<v1::DaemonStatusRequest>(
      "safehouse.v1.Daemon/Status",
      [fixed, &store = context.store](const v1::DaemonStatusRequest&) -> Result<v1::DaemonStatus> {
        v1::DaemonStatus status = fixed;
        for (const std::string& file : store.SetAsideFiles()) status.add_damaged_databases(file);
        return status;
      });
}

}  // namespace safehouse
