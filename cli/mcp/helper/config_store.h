#pragma once

#include <optional>
#include <string>

#include "cli/mcp/helper/clients.h"
#include "lib/base/result.h"
#include "lib/ipc/locations.h"

namespace safehouse::mcp {

Result<std::optional<std::string>> ReadConfig(const ConfigFile& file);

// Replaces `before` with `after`, keeping the file's mode and any link to it, and returns the path
// of the backup. That is in the state directory, since these files hold tokens.
Result<std::string> ReplaceConfig(const ConfigFile& file, const std::string& before,
                                  const std::string& after, const Locations& locations);

}  // namespace safehouse::mcp
