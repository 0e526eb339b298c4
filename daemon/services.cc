#include "daemon/services.h"

#include "daemon/audit/service.h"
#include "daemon/policy/compiler.h"

namespace safehouse {

Result<> StartServices(const DaemonContext& context) {
  context.rpcs.Unary<v1::CompileRequest>(
      "safehouse.v1.Compiler/Compile",
      [](const v1::CompileRequest& request) { return CompilePolicy(request); });
  [[maybe_unused]] SessionFeed& sessions = *TRY(StartAuditService(context));
  return {};
}

}  // namespace safehouse
