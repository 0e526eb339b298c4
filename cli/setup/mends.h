#pragma once

#include <string>
#include <vector>

#include "lib/ipc/daemon_client.h"
#include "safehouse/v1/policies.pb.h"
#include "safehouse/v1/sessions.pb.h"
#include "sandbox/resolve/options/options.h"

namespace safehouse {

// One entry for the user's policy.
struct Mend {
  std::string table;  // empty for the top of the file
  std::string key;
  std::string value;
  std::string cost{};  // what it gives up, beyond what it names
  std::string risk{};  // why it needs a yes of its own; empty for an ordinary one
  Strings trials{};    // that need it

  bool operator==(const Mend& other) const { return key == other.key && value == other.value; }
};
using Mends = std::vector<Mend>;

Mend RepositoryMend();

// What would have let a session's refused work through.
Mends MendsFor(const v1::Policy& policy, v1::DenialBatch denials,
               const v1::ListPoliciesResponse& catalogue);

// The text of a policy file with `mends` added, each with a comment. Nothing else changes.
Result<std::string> WithMends(std::string text, const Mends& mends, DaemonClient& daemon);

// Adds them to the user's policy, unless a launch with `options` would then be refused.
Result<> SaveMends(const Mends& mends, LaunchOptions options, DaemonClient& daemon);

}  // namespace safehouse
