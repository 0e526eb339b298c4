#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/policy/host_address.h"
#include "lib/policy/host_name.h"
#include "safehouse/v1/events.pb.h"

// Decides network access by name. It resolves nothing and connects to nothing.
//
// Under an allowlist, a host is allowed if it is on every ceiling, and some allow matches it and
// reopens every deny that does. As with files, only a later layer that names the denied host, or
// one under it, reopens a deny.
namespace safehouse {

// An allow for HOST[:PORT], where HOST may be "*.NAME" or "*". The caller sets the other fields.
Result<v1::HostRule> ParseHostRule(std::string_view text);

// The rule's HOST[:PORT], as ParseHostRule reads it.
std::string HostRuleTarget(const v1::HostRule& rule);

bool Matches(const v1::HostRule& rule, const Endpoint& endpoint);

// True if `outer` matches everything that `inner` does.
bool Includes(const v1::HostRule& outer, const v1::HostRule& inner);

// Lists the server of one of the project's remotes, once. The host's own loopback and bare
// addresses are only ever opened by name, and are left out.
void AllowGitServer(const Endpoint& server, v1::NetworkPolicy& network);

// "open", "allowlist" or "off".
std::string_view NetworkModeName(v1::NetworkMode mode);

struct HostVerdict {
  enum class Reason { kMode, kRule, kNotListed, kCeiling, kAddress };

  bool allowed = false;
  Reason reason = Reason::kNotListed;
  // These point into the policy.
  const v1::HostRule* rule = nullptr;
  const v1::HostCeiling* ceiling = nullptr;
  IpAddress address{};  // for kAddress
};

// An `endpoint` without a port is judged as port 443.
HostVerdict DecideHost(const v1::NetworkPolicy& policy, Endpoint endpoint);

// As DecideHost, once the name has resolved to `address`. One that is not public must be pinned,
// or allowed by a rule of its own.
HostVerdict DecideAddress(const v1::NetworkPolicy& policy, const Endpoint& endpoint,
                          const IpAddress& address);

std::optional<IpAddress> PinnedAddress(const v1::NetworkPolicy& policy, const std::string& host);

// The ports on which an allowlist lets `host` be reached.
std::vector<uint16_t> AllowedPorts(const v1::NetworkPolicy& policy, const std::string& host);

// The deciding rule with its file and line, or that nothing lists the host.
std::string DescribeHostVerdict(const v1::NetworkPolicy& policy, const HostVerdict& verdict,
                                std::string_view home);

// The record of a refused connection: target, rule and narrowest fix. The fix grants to the running
// `session`, or without one saves the grant.
v1::Denial ExplainHostDenial(const v1::NetworkPolicy& policy, const Endpoint& endpoint,
                             const HostVerdict& verdict, std::string_view home,
                             std::string_view session);

// Fails if adding `grant` to a running session would not let it connect.
Result<> CheckHostGrant(const v1::NetworkPolicy& policy, const v1::HostRule& grant,
                        std::string_view home);

}  // namespace safehouse
