#pragma once

#include "cli/mcp/helper/servers.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/locations.h"
#include "sandbox/resolve/resolved_policy.h"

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
  std::vector<v1::SecretBinding> secrets{};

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

// The policy under which a wrapped server would run, worked out as a launch does.

// `line` starts with `safehouse run`. A stranger may have written it, so an option that would run
// or change something is refused.
Result<ResolvedPolicy> PolicyOfServer(const ConfigFile& file, const Server& server,
                                      const Strings& line);

// What keeps the policy from confining, in plain words: ways out, HOME, sensitive paths.
Strings GapsIn(const ResolvedPolicy& resolution);

// True if `path` is closed only because nothing grants it, and is known to hold no secret.
bool IsSafeToGrant(const ResolvedPolicy& defaults, const std::string& path);

}  // namespace safehouse::mcp
