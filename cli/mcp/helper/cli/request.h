#pragma once

#include "cli/mcp/helper/servers.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/locations.h"

// What `safehouse mcp` was asked, and the verbs that answer it.
namespace safehouse::mcp {

struct Request {
  std::string verb;
  std::string own_path;
  std::string client;
  Strings names;
  bool all = false;
  bool json = false;
  Locations locations;

  std::string Shown(std::string_view path) const {
    return Printable(AbbreviateHome(path, locations.home));
  }
};

struct LoadedConfig {
  ConfigFile file;
  std::string text;
  std::vector<Server> servers;
};

JsonObject ServerToJson(const ConfigFile& file, const Server& server, bool confined);

void ListServers(const Request& request, const std::vector<LoadedConfig>& configs);

// Wraps or unwraps. Returns how many servers were changed.
Result<size_t> ChangeServers(const Request& request, const LoadedConfig& config);

}  // namespace safehouse::mcp
