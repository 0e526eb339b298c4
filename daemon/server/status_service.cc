#include <unistd.h>

#include "daemon/server/rpc_service.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "lib/base/clock.h"
#include "lib/ipc/version.h"
#include "safehouse/v1/daemon.grpc.pb.h"

namespace safehouse {
namespace {

namespace health = grpc::health::v1;

// Needs no token. gRPC's own would add up to sixteen threads, which each wake every second.
class HealthService final : public health::Health::Service {
 public:
  explicit HealthService(RpcServer& server) : server_(server) {}
  static const char* Name() { return health::Health::service_full_name(); }

  grpc::Status Check(grpc::ServerContext*, const health::HealthCheckRequest* request,
                     health::HealthCheckResponse* response) override {
    const bool known = request->service().empty() || server_.Serves(request->service());
    response->set_status(known ? health::HealthCheckResponse::SERVING
                               : health::HealthCheckResponse::SERVICE_UNKNOWN);
    return known ? grpc::Status::OK : grpc::Status(grpc::NOT_FOUND, "unknown service");
  }

  grpc::Status Watch(grpc::ServerContext* call, const health::HealthCheckRequest* request,
                     grpc::ServerWriter<health::HealthCheckResponse>* writer) override {
    health::HealthCheckResponse response;
    (void)Check(call, request, &response);
    writer->Write(response);
    for (uint64_t seen = 0; server_.AwaitWake(*call, seen);) {
    }
    return {grpc::UNAVAILABLE, "the daemon was stopped"};
  }

 private:
  RpcServer& server_;
};

class StatusService final : public RpcService<v1::Daemon> {
  using RpcService::RpcService;

  UNARY_RPC(Status, DaemonStatusRequest, DaemonStatus) {
    v1::DaemonStatus status;
    status.set_pid(getpid());
    status.set_version(std::string(kVersion));
    status.set_started_micros(started_micros_);
    status.set_socket_activated(server_.admission.socket_activated);
    for (const std::string& file : store_.SetAsideFiles()) status.add_damaged_databases(file);
    return status;
  }

  const int64_t started_micros_ = NowMicros();
};

}  // namespace

void StartStatusServices(const DaemonContext& context) {
  context.server.Add<HealthService>(context.server);
  context.server.Add<StatusService>(context);
}

}  // namespace safehouse
