#pragma once

#include "lib/base/process.h"
#include "safehouse/v1/gateway.pb.h"

// What tells a session's programs about its gateway.
namespace safehouse {

// `gateway_program` serves as ssh's ProxyCommand where connections cannot be caught.
void SetProxyVariables(const v1::GatewayConfig& config, const std::string& gateway_program,
                       Environment& environment);

// Placeholders, and credentials for git. Removes the real values wherever the environment has them.
void SetBrokerVariables(const v1::GatewayConfig& config, Environment& environment);

}  // namespace safehouse
