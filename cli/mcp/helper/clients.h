#pragma once

#include <string>
#include <vector>

#include "cli/mcp/helper/document.h"
#include "lib/base/strings.h"
#include "lib/ipc/locations.h"

// Where the programs that start MCP servers keep their lists.
namespace safehouse::mcp {

struct ConfigFile {
  std::string client;
  std::string path;
  Format format = Format::kJson;
  // The keys that lead to each table of servers. "*" stands for any project's directory.
  std::vector<Strings> tables;
  // It came with the project, so a session or a stranger may have written it.
  bool in_project = false;
  // Its servers are started in a project's directory, rather than in HOME or /.
  bool starts_in_project = false;
};

// Whether they exist or not.
std::vector<ConfigFile> KnownConfigFiles(const std::string& home, const std::string& project);

Result<std::optional<std::string>> ReadConfig(const ConfigFile& file);

// Replaces `before` with `after`, keeping the file's mode and any link to it, and returns the path
// of the backup. That is in the state directory, since these files hold tokens.
Result<std::string> ReplaceConfig(const ConfigFile& file, const std::string& before,
                                  const std::string& after, const Locations& locations);

}  // namespace safehouse::mcp
