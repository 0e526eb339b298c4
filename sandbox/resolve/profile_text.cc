#include "sandbox/resolve/profile_text.h"

#include <map>

#include "lib/base/diagnostics.h"
#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "sandbox/resolve/self_rules.h"

namespace safehouse {
namespace {

std::string NetworkSummary(const v1::Policy& policy) {
  Strings hosts;
  for (const v1::HostRule& rule : policy.network().hosts()) {
    hosts.push_back(Cat(rule.deny() ? "not " : "", HostRuleTarget(rule)));
  }
  const bool listed = policy.network().mode() == v1::NETWORK_MODE_ALLOWLIST && !hosts.empty();
  return Cat(NetworkModeName(policy.network().mode()), listed ? ": " + Join(hosts, ", ") : "");
}

std::string LinuxProfile(const v1::Policy& policy) {
  std::string text =
      "# Everything is closed unless a rule grants it. A deny yields only to a later layer that\n"
      "# names the denied path or something under it, and a locked one never does.\n";
  text += Printable(Cat("network ", NetworkSummary(policy))) + "\n";
  if (policy.has_commands()) {
    text += Printable(Cat("commands ", Join(policy.commands().programs(), " "))) + "\n";
  }
  std::multimap<uint32_t, const v1::FileRule*> by_layer;
  for (const v1::FileRule& rule : policy.files()) by_layer.emplace(rule.layer(), &rule);
  for (const auto& [layer, rule] : by_layer) {
    text += Printable(DescribeRuleInFull(*rule, /*home=*/"")) + "\n";
  }
  return text;
}

// The defaults are many and the same everywhere; `profile` lists those.
bool IsParticular(const v1::FileRule& rule) {
  if (rule.effect() != v1::FileRule::ALLOW && rule.effect() != v1::FileRule::DENY) return false;
  if (!IsBuiltIn(rule.origin())) return true;
  if (rule.origin().source().ends_with(".toml")) return rule.layer() == layer::kWorkdir;
  return rule.effect() == v1::FileRule::ALLOW && rule.origin().source() != kSelfSource;
}

}  // namespace

Result<std::string> RenderProfile(const v1::Policy& policy) {
  if (policy.platform() == v1::PLATFORM_DARWIN) return CompileSeatbelt(policy, {});
  return LinuxProfile(policy);
}

Result<std::string> RenderOwnProfile(const v1::Policy& policy) {
  if constexpr (kIsDarwin) return CompileSeatbelt(policy, {});
  return LinuxProfile(policy);
}

std::string Explain(const ResolvedPolicy& resolution) {
  const v1::Policy& policy = resolution.policy();
  std::vector<Strings> rows;
  const auto add = [&](std::string_view label, std::string_view text) {
    rows.push_back({Cat("  ", label), Printable(text)});
  };
  add("workdir", policy.workdir().empty() ? "none" : policy.workdir());
  std::map<std::string, Strings> modules;
  for (const v1::Module& module : policy.modules()) modules[module.kind()].push_back(module.name());
  for (const char* kind : {"agent", "app", "feature", "toolchain"}) {
    if (!modules[kind].empty()) add(Cat(kind, "s"), Join(modules[kind], ", "));
  }
  for (const v1::TeamStamp& team : policy.teams())
    add("team", Cat(team.name(), " v", team.version()));
  add("network", NetworkSummary(policy));
  Strings variables;
  for (const auto& [name, value] : resolution.environment()) variables.push_back(name);
  add("environment",
      resolution.options().request.whole_environment() ? "all of it" : Join(variables, " "));
  if (policy.has_commands()) add("commands", Join(policy.commands().allow(), ", "));
  for (const v1::FileRule& rule : policy.files()) {
    if (IsParticular(rule)) add("rule", DescribeRule(rule, policy.home()));
  }
  for (const v1::Module& module : policy.modules()) {
    if (!module.note().empty()) add("note", Cat(module.name(), ": ", module.note()));
  }
  if (policy.exact() && policy.platform() == v1::PLATFORM_DARWIN) {
    add("note", "--exact changes nothing on macOS, where every rule goes by name");
  }
  return "safehouse: this session's policy\n" + FormatColumns(rows);
}

}  // namespace safehouse
