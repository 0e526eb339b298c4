#include "daemon/services.h"

#include "daemon/policy/compiler.h"

namespace safehouse {

Result<> StartServices(const DaemonContext& context) {
  context.rpcs.Unary<v1::CompileRequest>(
      "safehouse.v1.Compiler/Compile",
      [](const v1::CompileRequest& request) { return CompilePolicy(request); });
  return {};
}

}  // namespace safehouse
