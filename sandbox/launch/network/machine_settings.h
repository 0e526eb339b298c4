#pragma once

#include "lib/base/result.h"
#include "safehouse/v1/gateway.pb.h"

namespace safehouse {

// Copies into `config` the proxies that the caller's environment names.
Result<> AdoptMachineSettings(v1::GatewayConfig& config);

}  // namespace safehouse
