#pragma once

#include <optional>
#include <string>

#include "cli/allow/grant.h"
#include "lib/ipc/daemon_client.h"

namespace safehouse {

enum class GrantScope { kUser, kProject };

// Adds the grant to the user's policy file or the project's. The project is `workdir`, by default
// the one that `run` would choose. Returns the file, or nothing if the policy already allows it.
Result<std::optional<std::string>> SaveGrantTo(GrantScope scope, const Grant& grant,
                                               const std::optional<std::string>& workdir,
                                               DaemonClient& daemon);

}  // namespace safehouse
