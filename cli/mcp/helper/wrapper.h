#pragma once

#include <string>

#include "cli/mcp/helper/servers.h"
#include "lib/base/result.h"
#include "lib/ipc/locations.h"

// The command line and the policy that confine one server.
namespace safehouse::mcp {

// The same for the same server each time, and different for any other.
std::string PolicyPathFor(const ConfigFile& file, const Server& server, const Locations& locations);

// Grants `code`, to be read. Other paths among the server's arguments are offered as comments.
std::string DraftPolicy(const Server& server, const Strings& code, const std::string& home);

// Fails if the server's own variables would reach Safehouse, which starts unconfined.
Result<Strings> WrapperFor(const ConfigFile& file, const Server& server,
                           const std::string& own_path, const std::string& policy_path);

// True if it is wrapped by this very program, and not by another file that is named alike.
bool IsWrappedBy(const Server& server, const std::string& own_path);

}  // namespace safehouse::mcp
