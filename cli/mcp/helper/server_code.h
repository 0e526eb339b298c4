#pragma once

#include <string>

#include "cli/mcp/helper/servers.h"

namespace safehouse::mcp {

// What a server that is not wrapped has to read in order to start: the package that holds its
// script or its virtual environment, or else the script alone. Its data is not among these.
Strings FindServerCode(const Server& server, const std::string& home);

}  // namespace safehouse::mcp
