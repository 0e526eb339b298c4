#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/mcp/helper/servers.h"
#include "lib/base/result.h"

namespace safehouse::mcp {

struct Change {
  size_t server = 0;  // its index in what FindServers gives
  // The words to put before its command, through "--". Empty: take the present ones away.
  Strings wrapper;
};

// Changes those servers' `command` and `args`, and no other byte. Unwrapping undoes wrapping
// exactly. The result is read back, and refused unless every server is as intended.
Result<std::string> Rewrite(const ConfigFile& file, std::string_view text,
                            const std::vector<Change>& changes);

}  // namespace safehouse::mcp
