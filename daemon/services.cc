#include "daemon/services.h"

#include "common/platform.h"
#include "daemon/audit/service.h"
#include "daemon/policy/compiler.h"
#include "daemon/seatbelt_log/follower.h"

namespace safehouse {

Result<> StartServices(const DaemonContext& context) {
  context.rpcs.Unary<v1::CompileRequest>(
      "safehouse.v1.Compiler/Compile",
      [](const v1::CompileRequest& request) { return CompilePolicy(request); });
  SessionFeed& sessions = *TRY(StartAuditService(context));
  if (kIsDarwin) {
    static std::unique_ptr<SeatbeltLogFollower> follower;
    follower = TRY(SeatbeltLogFollower::Start(sessions));
  }
  return {};
}

}  // namespace safehouse
