#pragma once

#include <string>
#include <vector>

#include "lib/base/loopback.h"
#include "lib/base/process.h"
#include "lib/ipc/locations.h"
#include "safehouse/v1/gateway.pb.h"
#include "safehouse/v1/policy.pb.h"
#include "sandbox/launch/network/entrances.h"
#include "sandbox/launch/network/trust_settings.h"

namespace safehouse {

// Adds what only the client can find: registries, and the secrets with their hosts.
Result<> CompleteNetworkPolicy(v1::Policy& policy, const std::vector<v1::SecretBinding>& secrets,
                               const Locations& locations);

// The client's part in giving a session a gateway and a certificate bundle, if it needs them.
class NetworkLaunch {
 public:
  // Fetches the secrets' values, so call it while unconfined. `policy` is complete.
  static Result<NetworkLaunch> Prepare(const v1::Policy& policy, const Locations& locations,
                                       const std::string& session);

  const v1::GatewayConfig& config() const { return config_; }

  // All that Seatbelt should let an allowlist session connect to.
  std::vector<uint16_t> LoopbackPorts() const;

  // On Linux, call it in the new network namespace, with its capabilities.
  Result<> OpenEntrances();

  // Sets the session's variables, and creates the certificate bundle in the open `directory`,
  // which the session knows as `path`.
  Result<> FillInfoDirectory(int directory, const std::string& path, Environment& environment);

  // For the warden's NetworkService; -1 if there is to be no gateway.
  int warden_end() const { return warden_end_.get(); }

  // Last, once the warden has its end.
  Result<> StartGateway();

 private:
  v1::GatewayConfig config_;
  Trust trust_;
  std::string program_;
  LoopbackListener listener_;
  std::vector<UniqueFd> namespace_;
  UniqueFd bundle_;
  UniqueFd channel_;
  UniqueFd warden_end_;
};

}  // namespace safehouse
