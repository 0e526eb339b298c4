#include "lib/policy/host_rules.h"

#include "lib/base/quoting.h"
#include "lib/policy/fixes.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

using HostReason = HostVerdict::Reason;

constexpr uint16_t kHttpPort = 80;
constexpr uint16_t kHttpsPort = 443;

std::vector<uint16_t> PortsOfAllow(const v1::HostRule& rule) {
  if (rule.port() == 0) return {kHttpPort, kHttpsPort};
  return {static_cast<uint16_t>(rule.port())};
}

bool ReopensHost(const v1::HostRule& allow, const v1::HostRule& deny) {
  return !deny.locked() && allow.layer() > deny.layer() && MatchesHost(deny.host(), allow.host());
}

// The rules alone, without the mode and the ceilings.
HostVerdict DecideByRules(const v1::NetworkPolicy& policy, const Endpoint& endpoint) {
  std::vector<const v1::HostRule*> allows;
  std::vector<const v1::HostRule*> denies;
  for (const v1::HostRule& rule : policy.hosts()) {
    if (Matches(rule, endpoint)) (rule.deny() ? denies : allows).push_back(&rule);
  }
  const auto outranks = [](const v1::HostRule* a, const v1::HostRule* b) {
    return std::pair(a->locked(), a->layer()) > std::pair(b->locked(), b->layer());
  };
  std::ranges::stable_sort(allows, outranks);
  std::ranges::stable_sort(denies, outranks);
  for (const v1::HostRule* allow : allows) {
    const auto reopened = [&](const v1::HostRule* deny) { return ReopensHost(*allow, *deny); };
    if (std::ranges::all_of(denies, reopened)) {
      return {true, HostReason::kRule, allow};
    }
  }
  return denies.empty() ? HostVerdict{} : HostVerdict{false, HostReason::kRule, denies.front()};
}

Endpoint AddressEndpoint(const IpAddress& address, uint16_t port) {
  return {ParseHostName(address.ToString()).value_or(""), port};
}

std::string HostFix(const v1::NetworkPolicy& policy, Endpoint endpoint, const HostVerdict& verdict,
                    std::string_view session) {
  const v1::Origin* lock = nullptr;
  if (verdict.ceiling != nullptr) lock = &verdict.ceiling->origin();
  if (verdict.rule != nullptr && verdict.rule->locked()) lock = &verdict.rule->origin();
  if (lock != nullptr) {
    if (lock->team().empty()) return "none: a locked rule decides this";
    return Cat("none: team ", lock->team(), " locks this; ask whoever signs its policies");
  }
  // A company's server is better named, since its address can change and may serve others too.
  const bool is_internal = verdict.reason == HostReason::kAddress && verdict.rule == nullptr &&
                           ScopeOf(verdict.address) == AddressScope::kPrivate;
  if (verdict.reason == HostReason::kAddress && !is_internal) {
    endpoint = AddressEndpoint(verdict.address, endpoint.port);
  }
  const auto address = IpAddress::Parse(endpoint.host);
  if (address && ScopeOf(*address) == AddressScope::kMetadata) {
    return "none recommended: this address hands out the machine's cloud credentials";
  }
  const std::string target = ShellQuote(endpoint.ToString());
  if (policy.mode() == v1::NETWORK_MODE_OFF) {
    return Cat("run with --net allowlist --allow-host ", target);
  }
  return Cat("safehouse allow connect ", target, is_internal ? " --private" : "",
             WhereToGrant(session, /*is_live=*/true, policy.grants_file()));
}

}  // namespace

Result<v1::HostRule> ParseHostRule(std::string_view text) {
  const Endpoint pattern = TRY(ParseEndpointPattern(text));
  v1::HostRule rule;
  rule.set_host(pattern.host);
  rule.set_port(pattern.port);
  return rule;
}

std::string HostRuleTarget(const v1::HostRule& rule) {
  return Endpoint{rule.host(), static_cast<uint16_t>(rule.port())}.ToString();
}

bool Matches(const v1::HostRule& rule, const Endpoint& endpoint) {
  if (!MatchesHost(rule.host(), endpoint.host)) return false;
  for (const v1::HostRule& excepted : rule.except()) {
    if (Matches(excepted, endpoint)) return false;
  }
  if (rule.port() != 0) return rule.port() == endpoint.port;
  return rule.deny() || endpoint.port == kHttpPort || endpoint.port == kHttpsPort;
}

bool Includes(const v1::HostRule& outer, const v1::HostRule& inner) {
  if (inner.deny() && inner.port() == 0 && !(outer.deny() && outer.port() == 0)) return false;
  const std::vector<uint16_t> ports = PortsOfAllow(inner);
  return std::ranges::all_of(ports, [&](uint16_t port) {
    return Matches(outer, {inner.host(), port});
  });
}

void AllowGitServer(const Endpoint& server, v1::NetworkPolicy& network) {
  constexpr std::string_view kSource = "builtin:git-remote";
  const auto is_listed = [&](const v1::HostRule& rule) {
    return rule.origin().source() == kSource && Matches(rule, server);
  };
  if (!IsDomainName(server.host) || std::ranges::any_of(network.hosts(), is_listed)) return;
  v1::HostRule& rule = *network.add_hosts();
  rule.set_host(server.host);
  rule.set_port(server.port);
  rule.set_may_be_private(true);
  rule.set_layer(layer::kWorkdir);
  *rule.mutable_origin() = MakeOrigin(kSource, "A remote of the project");
}

std::string_view NetworkModeName(v1::NetworkMode mode) {
  if (mode == v1::NETWORK_MODE_OFF) return "off";
  return mode == v1::NETWORK_MODE_ALLOWLIST ? "allowlist" : "open";
}

HostVerdict DecideHost(const v1::NetworkPolicy& policy, Endpoint endpoint) {
  if (policy.mode() != v1::NETWORK_MODE_ALLOWLIST) {
    return {policy.mode() != v1::NETWORK_MODE_OFF, HostReason::kMode};
  }
  if (endpoint.port == 0) endpoint.port = kHttpsPort;
  for (const v1::HostCeiling& ceiling : policy.ceilings()) {
    const auto covers = [&](const v1::HostRule& rule) { return Matches(rule, endpoint); };
    if (std::ranges::none_of(ceiling.allow(), covers)) {
      return {false, HostReason::kCeiling, nullptr, &ceiling};
    }
  }
  return DecideByRules(policy, endpoint);
}

HostVerdict DecideAddress(const v1::NetworkPolicy& policy, const Endpoint& endpoint,
                          const IpAddress& address) {
  const HostVerdict by_name = DecideHost(policy, endpoint);
  if (!by_name.allowed || by_name.reason == HostReason::kMode) return by_name;
  const HostVerdict by_address = DecideByRules(policy, AddressEndpoint(address, endpoint.port));
  if (by_address.reason == HostReason::kRule && !by_address.allowed) {
    return {false, HostReason::kAddress, by_address.rule, nullptr, address};
  }
  const AddressScope scope = ScopeOf(address);
  const bool may_be_private = std::ranges::any_of(policy.hosts(), [&](const v1::HostRule& rule) {
    return rule.may_be_private() && Matches(rule, endpoint);
  });
  if (scope == AddressScope::kPublic || by_address.allowed ||
      PinnedAddress(policy, endpoint.host) == address ||
      (scope == AddressScope::kPrivate && may_be_private)) {
    return by_name;
  }
  return {false, HostReason::kAddress, nullptr, nullptr, address};
}

std::optional<IpAddress> PinnedAddress(const v1::NetworkPolicy& policy, const std::string& host) {
  const auto pin = policy.pinned_addresses().find(host);
  if (pin == policy.pinned_addresses().end()) return {};
  return IpAddress::Parse(pin->second);
}

std::vector<uint16_t> AllowedPorts(const v1::NetworkPolicy& policy, const std::string& host) {
  std::vector<uint16_t> ports;
  for (const v1::HostRule& rule : policy.hosts()) {
    if (rule.deny() || !MatchesHost(rule.host(), host)) continue;
    for (const uint16_t port : PortsOfAllow(rule)) {
      if (!Contains(ports, port) && DecideHost(policy, {host, port}).allowed) ports.push_back(port);
    }
  }
  return ports;
}

std::string DescribeHostVerdict(const v1::NetworkPolicy& policy, const HostVerdict& verdict,
                                std::string_view home) {
  const auto from = [&](const v1::Origin& origin) {
    return origin.source().empty() ? "" : Cat(" (", DescribeOrigin(origin, home), ")");
  };
  if (const v1::HostRule* rule = verdict.rule) {
    return Cat(rule->deny() && rule->locked() ? "locked " : "", rule->deny() ? "deny " : "allow ",
               HostRuleTarget(*rule), from(rule->origin()));
  }
  if (verdict.ceiling != nullptr) {
    return Cat("not on the locked allowlist", from(verdict.ceiling->origin()));
  }
  if (verdict.reason == HostReason::kAddress) {
    return Cat("resolves to the ", ScopeName(ScopeOf(verdict.address)), " address ",
               verdict.address.ToString());
  }
  if (verdict.reason == HostReason::kMode) {
    return Cat("the network is ", NetworkModeName(policy.mode()), from(policy.mode_origin()));
  }
  return Cat("not on the allowlist", from(policy.mode_origin()));
}

v1::Denial ExplainHostDenial(const v1::NetworkPolicy& policy, const Endpoint& endpoint,
                             const HostVerdict& verdict, std::string_view home,
                             std::string_view session) {
  v1::Denial denial;
  denial.set_operation(v1::OPERATION_CONNECT);
  denial.set_action("connect");
  denial.set_target(endpoint.ToString());
  denial.set_count(1);
  denial.set_rule(DescribeHostVerdict(policy, verdict, home));
  denial.set_fix(HostFix(policy, endpoint, verdict, session));
  const auto address =
      verdict.reason == HostReason::kAddress ? verdict.address : IpAddress::Parse(endpoint.host);
  denial.set_sensitive(address && ScopeOf(*address) == AddressScope::kMetadata);
  return denial;
}

Result<> CheckHostGrant(const v1::NetworkPolicy& policy, const v1::HostRule& grant,
                        std::string_view home) {
  if (policy.mode() != v1::NETWORK_MODE_ALLOWLIST) {
    return Fail(Cat("this session's network is ", NetworkModeName(policy.mode())),
                "hosts can be granted only to a session run with --net allowlist");
  }
  v1::NetworkPolicy widened = policy;
  *widened.add_hosts() = grant;
  for (const uint16_t port : PortsOfAllow(grant)) {
    if (DecideHost(widened, {grant.host(), port}).allowed) return {};
  }
  const Endpoint endpoint{grant.host(), static_cast<uint16_t>(grant.port())};
  const v1::Denial denial =
      ExplainHostDenial(widened, endpoint, DecideHost(widened, endpoint), home, "");
  return Fail(Cat(denial.target(), " cannot be granted: ", denial.rule()), denial.fix());
}

}  // namespace safehouse
