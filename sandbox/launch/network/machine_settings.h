#pragma once

#include "lib/base/result.h"
#include "safehouse/v1/gateway.pb.h"

namespace safehouse {

// Copies into `config` how this machine reaches the network, as the caller's environment and
// `config.policy` say: its proxies, and the certificates that it trusts.
Result<> AdoptMachineSettings(v1::GatewayConfig& config);

}  // namespace safehouse
