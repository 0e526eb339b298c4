
#include <map>

#include "cli/sessions/session_report.h"
#include "lib/base/paths.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

using PolicyLines = std::vector<PolicyLine>;

std::string FromOrigin(const v1::Origin& origin, const std::string& home) {
  return origin.source().empty() ? "" : Cat(" (", DescribeOrigin(origin, home), ")");
}

template <typename Map>
std::map<std::string, std::string> SortedEntries(const Map& entries) {
  return {entries.begin(), entries.end()};
}

void ListNetwork(const v1::NetworkPolicy& network, const std::string& home, PolicyLines& lines) {
  lines.push_back({"network", Cat("mode ", NetworkModeName(network.mode()),
                                  FromOrigin(network.mode_origin(), home))});
  for (const v1::HostRule& rule : network.hosts()) lines.push_back(LineOf(rule, home));
  for (const v1::HostCeiling& ceiling : network.ceilings()) {
    Strings hosts;
    for (const v1::HostRule& rule : ceiling.allow()) hosts.push_back(HostRuleTarget(rule));
    lines.push_back(
        {"network", Cat("at most ", Join(hosts, ", "), FromOrigin(ceiling.origin(), home))});
  }
  for (const auto& [host, address] : SortedEntries(network.pinned_addresses())) {
    lines.push_back({"network", Cat("pin ", host, " to ", address)});
  }
  for (const std::string& file : network.ca_files()) {
    lines.push_back({"network", Cat("ca_file ", AbbreviateHome(file, home))});
  }
}

// Names only: a value that a policy sets may be a secret.
void ListEnvironment(const v1::EnvironmentPolicy& environment, PolicyLines& lines) {
  for (const std::string& name : environment.pass()) lines.push_back({"env", "pass " + name, true});
  for (const auto& [name, value] : SortedEntries(environment.set())) {
    lines.push_back({"env", "set " + name});
  }
  for (const auto& [name, value] : SortedEntries(environment.defaults())) {
    lines.push_back({"env", "default " + name, true});
  }
}

}  // namespace

PolicyLine LineOf(const v1::FileRule& rule, const std::string& home) {
  return {"files", DescribeRuleInFull(rule, home), IsBuiltIn(rule.origin())};
}

PolicyLine LineOf(const v1::HostRule& rule, const std::string& home) {
  return {"network",
          Cat(rule.locked() ? "locked " : "", rule.deny() ? "deny " : "allow ",
              HostRuleTarget(rule), FromOrigin(rule.origin(), home)),
          IsBuiltIn(rule.origin())};
}

std::vector<PolicyLine> ListPolicy(const v1::Policy& policy) {
  const std::string& home = policy.home();
  PolicyLines lines;
  for (const v1::FileRule& rule : policy.files()) lines.push_back(LineOf(rule, home));
  if (policy.exact()) lines.push_back({"files", "every rule in the project is decided by name"});
  ListNetwork(policy.network(), home, lines);
  ListEnvironment(policy.environment(), lines);
  if (policy.has_commands()) {
    lines.push_back({"commands", Cat("allow only ", Join(policy.commands().allow(), ", "),
                                     FromOrigin(policy.commands().origin(), home))});
  }
  for (const v1::DarwinRule& rule : policy.darwin()) {
    lines.push_back({"darwin",
                     Cat(rule.deny() ? "deny " : "allow ", rule.operation(), " ", rule.filter(),
                         " ", Join(rule.values(), " "), FromOrigin(rule.origin(), home)),
                     IsBuiltIn(rule.origin())});
  }
  for (const std::string& form : policy.seatbelt_passthrough()) lines.push_back({"darwin", form});
  for (const v1::Requirement& wanted : policy.requirements()) {
    lines.push_back({"require", wanted.guarantee() + FromOrigin(wanted.origin(), home)});
  }
  return lines;
}

}  // namespace safehouse
