#include "cli/mcp/helper/cli/request.h"
#include "cli/mcp/helper/servers.h"
#include "lib/policy/host_name.h"
#include "lib/term/output.h"

namespace safehouse::mcp {
namespace {

// Arguments and URLs often hold tokens, so only the program or the host is ever shown.
std::string ProgramOf(const Server& server) {
  if (!server.is_remote()) return server.command_line[WrapperLength(server.command_line)];
  return ParseServerUrl(server.url).value_or(Endpoint()).host;
}

struct Standing {
  std::string_view state;  // confined, loose, unchecked, unconfined, container or remote
  Strings reasons{};
};

Standing StandingOf(const Request& request, const ConfigFile& file, const Server& server) {
  if (server.is_remote()) return {"remote"};
  if (RunsInContainer(server)) return {"container"};
  if (!IsWrappedBy(server, request.own_path)) return {"unconfined"};
  const Result<ResolvedPolicy> policy = PolicyOfServer(file, server, server.command_line);
  if (!policy) return {"unchecked", {policy.error().cause}};
  Strings gaps = GapsIn(*policy);
  return {gaps.empty() ? "confined" : "loose", std::move(gaps)};
}

}  // namespace

JsonObject ServerToJson(const ConfigFile& file, const Server& server, bool confined) {
  JsonObject json;
  json.Text("name", server.name).Text("client", file.client).Text("file", file.path);
  server.project.empty() ? json.Null("project") : json.Text("project", server.project);
  return json.Text("program", ProgramOf(server)).Bool("confined", confined);
}

void ListServers(const Request& request, const std::vector<LoadedConfig>& configs) {
  std::vector<Strings> rows{{"SERVER", "CLIENT", "RUNS", "PROGRAM", "FILE"}};
  std::string notes;
  bool any_unconfined = false;
  for (const LoadedConfig& config : configs) {
    for (const Server& server : config.servers) {
      const auto [state, reasons] = StandingOf(request, config.file, server);
      const bool confined = state == "confined";
      any_unconfined |= state == "unconfined";
      if (request.json) {
        PrintLine(ServerToJson(config.file, server, confined)
                      .Text("state", state)
                      .Texts("reasons", reasons)
                      .Render());
      }
      rows.push_back(
          {Printable(server.name), config.file.client,
           Styled(confined             ? Style::kGreen
                  : server.is_remote() ? Style::kDim
                                       : Style::kRed,
                  state),
           request.Shown(ProgramOf(server)),
           request.Shown(config.file.path) +
               (server.project.empty() ? "" : Cat(" (for ", request.Shown(server.project), ")"))});
      for (const std::string& reason : reasons) {
        notes += Printable(Cat(server.name, " is ", state, ": ", reason)) + "\n";
      }
    }
  }
  if (request.json) return;
  Print(rows.size() == 1 ? "No MCP servers are configured.\n" : FormatColumns(rows));
  if (!notes.empty()) Print("\n" + notes);
  if (any_unconfined) PrintLine("\nTo confine one: safehouse mcp wrap SERVER");
}

}  // namespace safehouse::mcp
