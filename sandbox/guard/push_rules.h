#pragma once

#include <optional>
#include <set>
#include <string>

#include "safehouse/v1/broker.pb.h"

namespace safehouse {

// What the server itself says of its refs.
struct RemoteRefs {
  std::set<std::string> existing;
  std::set<std::string> symbolic;   // such as HEAD, and the refs that those point at
  std::set<std::string> aliases{};  // only the first of those, in lower case
};

// True if a team has locked either list of [git].
bool LocksBranches(const v1::GitPolicy& policy);

// Nothing if the push may go ahead unasked. `repository` is for the wording.
std::optional<v1::BrokerReport::Refusal> JudgePush(const v1::PushCommands& commands,
                                                   const RemoteRefs& remote,
                                                   const v1::BrokerJob& job,
                                                   std::string_view repository);

}  // namespace safehouse
