// safehouse-mcp VERB SAFEHOUSE [OPTION VALUE]...: `safehouse mcp`, which has checked the options.
#include "cli/mcp/helper/cli/request.h"
#include "cli/mcp/helper/config_store.h"
#include "lib/base/files.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse::mcp {
namespace {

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
  std::string text = TRY(ReadConfig(file)).value_or("");
  LoadedConfig config{file, std::move(text), {}};
  config.servers = TRY(FindServers(file, config.text));
  return config;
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
    ListServers(request, configs);
    return status;
  }
  TRY(CheckNames(request, configs));
  size_t changed = 0;
  for (const LoadedConfig& config : configs) {
    const auto count = ChangeServers(request, config);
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
