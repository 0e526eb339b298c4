#pragma once

#include <string>
#include <string_view>

#include "lib/base/path_resolution.h"
#include "lib/ipc/daemon_client.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

// What `allow VERB TARGET` asks for.
struct Grant {
  static Result<Grant> Parse(std::string_view verb, const std::string& target,
                             const std::string& home);

  bool is_feature() const { return !feature.empty(); }
  bool is_host() const { return access == v1::ACCESS_NONE && !is_feature(); }
  bool is_socket() const { return access == v1::ACCESS_CONNECT; }

  // The whole path, the host or the feature.
  std::string Target() const;

  // "write ~/notes"
  std::string Describe(std::string_view home) const;

  // The rule as it would stand in `layer`.
  v1::ControlRequest AsRequest(uint32_t layer, std::string_view source) const;

  std::string verb;
  v1::Access access = v1::ACCESS_NONE;
  ResolvedPath file;
  bool names_directory = false;  // typed with a trailing slash
  v1::HostRule host;
  std::string feature;
};

enum class GrantEffect { kOpens, kAlreadyAllowed };

// Fails if the grant, added to `policy` in `layer`, would not open its target: when that is
// locked, say. Also refuses to follow a link that a session could have made.
Result<GrantEffect> JudgeGrant(const Grant& grant, const v1::Policy& policy, uint32_t layer);

Failure RefuseLink(const Grant& grant);

// Warns if the grant exposes secrets or code that runs outside the sandbox, and of a feature's
// cost.
void WarnIfSensitive(const Grant& grant, const v1::Policy& policy);

enum class GrantScope { kUser, kProject };

struct GrantHome {
  GrantScope scope = GrantScope::kUser;
  std::optional<std::string> workdir{};  // the project; by default the one that `run` would choose
  std::string file{};                    // another file of the user's, in place of policy.toml

  // A wrapped MCP server's own policy stands for its project.
  static GrantHome OfSession(GrantScope scope, const v1::Policy& policy);
};

// Adds the grant to that policy file. Returns the file, or nothing if the policy already allows it.
Result<std::optional<std::string>> SaveGrantTo(const GrantHome& home, const Grant& grant,
                                               DaemonClient& daemon);

}  // namespace safehouse
