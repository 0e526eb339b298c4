#pragma once

#include <map>
#include <string>
#include <string_view>

#include "lib/base/process.h"
#include "safehouse/v1/network.pb.h"

// Which certificates a session trusts. Most tools take one file of them, in place of their own. So
// to add an authority, Safehouse writes a bundle that also holds all that the user's tools trusted.
namespace safehouse {

// Call it for each `file` that the dotted `key` names in a settings file that no session could have
// written. If that key tells a tool which certificates to trust, `network` remembers it.
void NoteTrustSetting(std::string_view key, std::string_view file, v1::NetworkPolicy& network);

// The certificates in a PEM file, without any key that is beside them.
Result<std::string> ReadCertificates(const std::string& path);

struct Trust {
  std::string roots;        // PEM, in place of the system's
  std::string extra_roots;  // PEM, beside them
  // The variables that should name the bundle, each with the file of the user's that it holds.
  std::map<std::string, std::string> variables;
};

// Reads nothing unless `network` has a secret or a ca_file.
Result<Trust> GatherTrust(const v1::NetworkPolicy& network, std::string_view state_directory);

// The bundle of a session that has no broker to write one.
std::string BundleOf(const Trust& trust);

// Without a broker, a variable stays as it is if a policy or a flag gave it another file.
void SetTrustVariables(const Trust& trust, const std::string& bundle, bool has_broker,
                       Environment& environment);

}  // namespace safehouse
