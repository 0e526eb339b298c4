#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/mcp/helper/clients.h"
#include "cli/mcp/helper/document.h"
#include "lib/base/result.h"
#include "safehouse/v1/network.pb.h"

namespace safehouse::mcp {

// One server. It is started as a command, or else it is remote and has a URL.
struct Server {
  std::string name;
  std::string project;  // for one of a single project, in a file of the user's
  Strings command_line;
  Strings variables;  // names that the configuration sets or forwards
  Value entry;
  std::string url{};

  bool is_remote() const { return command_line.empty(); }
};

Result<std::vector<Server>> FindServers(const ConfigFile& file, std::string_view text);

// How many leading words of `command_line` are Safehouse's, through "--"; 0 if it is not wrapped.
size_t WrapperLength(const Strings& command_line);

// True if its command only asks a container engine to run it, which no wrapper can confine.
bool RunsInContainer(const Server& server);

// What a server that is not wrapped has to read in order to start: the package that holds its
// script or its virtual environment, or else the script alone. Its data is not among these.
Strings FindServerCode(const Server& server, const std::string& home);

struct Change {
  size_t server = 0;  // its index in what FindServers gives
  // The words to put before its command, through "--". Empty: take the present ones away.
  Strings wrapper;
};

// Changes those servers' `command` and `args`, and no other byte. Unwrapping undoes wrapping
// exactly. The result is read back, and refused unless every server is as intended.
Result<std::string> Rewrite(const ConfigFile& file, std::string_view text,
                            const std::vector<Change>& changes);

// The command line and the policy that confine one server.

// The same for the same server each time, and different for any other.
std::string PolicyPathFor(const ConfigFile& file, const Server& server, const Locations& locations);

// Grants `code`, to be read. Other paths among the server's arguments are offered as comments.
std::string DraftPolicy(const Server& server, const Strings& code, const std::string& home);

// Fails if the server's own variables would reach Safehouse, which starts unconfined.
Result<Strings> WrapperFor(const ConfigFile& file, const Server& server,
                           const std::string& own_path, const std::string& policy_path,
                           const std::vector<v1::SecretBinding>& secrets = {});

// True if it is wrapped by this very program, and not by another file that is named alike.
bool IsWrappedBy(const Server& server, const std::string& own_path);

}  // namespace safehouse::mcp
