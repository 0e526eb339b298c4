// safehouse-mcp VERB SAFEHOUSE [OPTION VALUE]...: `safehouse mcp`, which has checked the options.
#include "client/cli/command.h"
#include "client/cli/output.h"
#include "common/files.h"
#include "common/json.h"
#include "common/paths.h"
#include "common/quoting.h"
#include "mcp/config_store.h"
#include "mcp/rewrite.h"
#include "mcp/wrapper.h"

namespace safehouse::mcp {
namespace {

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

Result<Request> ReadRequest(const Strings& words) {
  if (words.size() < 2 || words.size() % 2 != 0) {
    return Fail("safehouse-mcp is a part of Safehouse", "run `safehouse mcp --help`");
  }
  Request request{.verb = words[0], .own_path = words[1]};
  for (size_t i = 2; i < words.size(); i += 2) {
    if (words[i] == "server") request.names.push_back(words[i + 1]);
    if (words[i] == "client") request.client = words[i + 1];
    request.all |= words[i] == "all";
    request.json |= words[i] == "json";
  }
  if (request.verb != "list" && request.all != request.names.empty()) {
    return Fail(Cat("`mcp ", request.verb, "` needs either server names or --all"),
                "`safehouse mcp list` shows the names");
  }
  request.locations = TRY(FindLocations());
  return request;
}

Result<std::vector<ConfigFile>> ChosenFiles(const Request& request) {
  std::vector<ConfigFile> files = KnownConfigFiles(request.locations.home, TRY(RealPath(".")));
  if (request.client.empty()) return files;
  Strings clients;
  for (const ConfigFile& file : files) {
    if (!Contains(clients, file.client)) clients.push_back(file.client);
  }
  std::erase_if(files, [&](const ConfigFile& file) { return file.client != request.client; });
  if (!files.empty()) return files;
  return Fail(Cat("unknown client ", request.client), Cat("choose one of: ", Join(clients, ", ")));
}

Result<LoadedConfig> Load(const ConfigFile& file) {
  LoadedConfig config{file, TRY(ReadConfig(file)).value_or(""), {}};
  config.servers = TRY(FindServers(file, config.text));
  return config;
}

// Arguments often hold tokens, so only the program is ever shown.
const std::string& ProgramOf(const Server& server) {
  return server.command_line[WrapperLength(server.command_line)];
}

JsonObject ServerToJson(const ConfigFile& file, const Server& server, bool confined) {
  JsonObject json;
  json.Text("name", server.name).Text("client", file.client).Text("file", file.path);
  server.project.empty() ? json.Null("project") : json.Text("project", server.project);
  return json.Text("program", ProgramOf(server)).Bool("confined", confined);
}

void List(const Request& request, const std::vector<LoadedConfig>& configs) {
  std::vector<Strings> rows{{"SERVER", "CLIENT", "RUNS", "PROGRAM", "FILE"}};
  bool any_unconfined = false;
  for (const LoadedConfig& config : configs) {
    for (const Server& server : config.servers) {
      const bool confined = IsConfined(server, request.own_path);
      any_unconfined |= !confined;
      if (request.json) PrintLine(ServerToJson(config.file, server, confined).Render());
      rows.push_back(
          {Printable(server.name), config.file.client,
           confined ? Styled(Style::kGreen, "confined") : Styled(Style::kRed, "unconfined"),
           request.Shown(ProgramOf(server)),
           request.Shown(config.file.path) +
               (server.project.empty() ? "" : Cat(" (for ", request.Shown(server.project), ")"))});
    }
  }
  if (request.json) return;
  Print(rows.size() == 1 ? "No local MCP servers are configured.\n" : FormatColumns(rows));
  if (any_unconfined) PrintLine("\nTo confine one: safehouse mcp wrap SERVER");
}

// Empty if the server is to stay as it is.
Result<std::optional<Change>> PlanChange(const Request& request, const LoadedConfig& config,
                                         size_t index) {
  const Server& server = config.servers[index];
  if (!request.all && !Contains(request.names, server.name)) return std::nullopt;
  const bool wrapped = WrapperLength(server.command_line) != 0;
  if (request.verb == "unwrap") return wrapped ? std::optional(Change{index, {}}) : std::nullopt;
  if (IsConfined(server, request.own_path)) return std::nullopt;
  if (wrapped) {
    return Fail(Cat("server ", server.name, " names a `safehouse` that may not confine it"),
                "unwrap it, then wrap it again");
  }
  const std::string policy = PolicyPathFor(config.file, server, request.locations);
  return Change{index, TRY(WrapperFor(config.file, server, request.own_path, policy))};
}

void ReportChange(const Request& request, const ConfigFile& file, const Server& server,
                  const std::string& backup) {
  const bool wrapped = request.verb == "wrap";
  const std::string policy = PolicyPathFor(file, server, request.locations);
  if (wrapped && server.entry.Find("envFile") != nullptr) {
    PrintWarning(Cat("variables from the envFile of ", server.name, " no longer reach it"),
                 "name them under [env] pass in its policy");
  }
  if (request.json) {
    PrintLine(
        ServerToJson(file, server, wrapped).Text("policy", policy).Text("backup", backup).Render());
    return;
  }
  PrintLine(Cat(wrapped ? "Wrapped " : "Unwrapped ", Printable(server.name), " in ",
                request.Shown(file.path), "; restart ", file.client, " to apply it."));
  if (wrapped) PrintLine(Cat("  grant it files in ", request.Shown(policy)));
  PrintLine(Cat("  backup: ", request.Shown(backup)));
}

// Returns how many servers were changed.
Result<size_t> Apply(const Request& request, const LoadedConfig& config) {
  std::vector<Change> changes;
  for (size_t i = 0; i < config.servers.size(); ++i) {
    if (auto change = TRY(PlanChange(request, config, i))) changes.push_back(std::move(*change));
  }
  if (changes.empty()) return 0;
  const std::string rewritten = TRY(Rewrite(config.file, config.text, changes));
  for (const Change& change : changes) {
    const Server& server = config.servers[change.server];
    const std::string policy = PolicyPathFor(config.file, server, request.locations);
    if (change.wrapper.empty() || FileType(policy) != 0) continue;
    TRY(MakeDirectories(std::string(ParentOf(policy))));
    TRY(WriteFileAtomically(policy, DraftPolicy(server, request.locations.home)));
  }
  const std::string backup =
      TRY(ReplaceConfig(config.file, config.text, rewritten, request.locations));
  for (const Change& change : changes) {
    ReportChange(request, config.file, config.servers[change.server], backup);
  }
  return changes.size();
}

Result<> CheckNames(const Request& request, const std::vector<LoadedConfig>& configs) {
  Strings known;
  for (const LoadedConfig& config : configs) {
    for (const Server& server : config.servers) known.push_back(server.name);
  }
  for (const std::string& name : request.names) {
    if (Contains(known, name)) continue;
    const std::string nearest = NearestName(name, known);
    return Fail(Cat("no local MCP server is called ", name),
                nearest.empty() ? "see `safehouse mcp list`" : Cat("did you mean ", nearest, "?"));
  }
  return {};
}

// A file that cannot be handled is reported, and the others are still done.
Result<int> Run(const Strings& words) {
  const Request request = TRY(ReadRequest(words));
  int status = 0;
  const auto report = [&](const ConfigFile& file, const Error& error) {
    PrintError({Cat(AbbreviateHome(file.path, request.locations.home), ": ", error.cause),
                error.fix.empty() ? "mend that file; it was left as it is" : error.fix});
    status = kExitOwnFailure;
  };
  std::vector<LoadedConfig> configs;
  for (const ConfigFile& file : TRY(ChosenFiles(request))) {
    auto config = Load(file);
    config ? configs.push_back(std::move(*config)) : report(file, config.error());
  }
  if (request.verb == "list") {
    List(request, configs);
    return status;
  }
  TRY(CheckNames(request, configs));
  size_t changed = 0;
  for (const LoadedConfig& config : configs) {
    const auto count = Apply(request, config);
    if (!count) report(config.file, count.error());
    changed += count.value_or(0);
  }
  if (changed == 0 && status == 0 && !request.json)
    PrintLine(Cat("Nothing to ", request.verb, "."));
  return status;
}

}  // namespace
}  // namespace safehouse::mcp

int main(int argc, char** argv) {
  const safehouse::Result<int> status = safehouse::mcp::Run({argv + 1, argv + argc});
  if (status) return *status;
  safehouse::PrintError(status.error());
  return safehouse::kExitOwnFailure;
}
