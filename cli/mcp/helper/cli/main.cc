// safehouse-mcp: the `mcp` commands.
#include "cli/common/own_command.h"
#include "cli/mcp/helper/cli/request.h"
#include "cli/mcp/helper/clients.h"
#include "lib/base/file_edits.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/audit.pb.h"
#include "sandbox/launch/confine.h"
#include "sandbox/launch/launch.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse::mcp {
namespace {

Result<Request> ReadRequest(const char* verb, const Arguments& arguments) {
  std::string own_path = TRY(LastingOwnPath());
  Locations locations = TRY(FindLocations());
  Request request{verb,
                  std::move(own_path),
                  arguments.Last("client").value_or(""),
                  arguments.operands,
                  arguments.Has("all"),
                  arguments.Has("json"),
                  std::move(locations)};
  if (request.verb != "list" && request.all != request.names.empty()) {
    return Fail(Cat("`mcp ", request.verb, "` needs either server names or --all"),
                "`safehouse mcp list` shows the names");
  }
  if (request.all && arguments.Has("secret"))
    return Fail("--secret would go to every server", "name the servers that need it");
  for (const std::string& name : arguments.All("secret")) {
    const v1::StoredSecret secret = TRY(SecretStore(request.locations).Load(ToLower(name)));
    request.secrets.push_back(secret.binding());
  }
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
    return Fail(Cat("no MCP server is called ", name),
                nearest.empty() ? "see `safehouse mcp list`" : Cat("did you mean ", nearest, "?"));
  }
  return {};
}

// It is read again under the lock, since another command may have changed it.
Result<size_t> ChangeFile(const Request& request, const ConfigFile& file) {
  const std::string target = TRY(RealPath(file.path));
  const UniqueFd lock = TRY(LockDirectory(ParentOf(target)));
  return ChangeServers(request, TRY(Load(file)));
}

// A file that cannot be handled is reported, and the others are still done.
Result<int> Run(const char* verb, const Arguments& arguments) {
  const Request request = TRY(ReadRequest(verb, arguments));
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
    if (config.servers.empty()) continue;
    const auto count = ChangeFile(request, config.file);
    if (!count) report(config.file, count.error());
    changed += count.value_or(0);
  }
  if (changed == 0 && status == 0 && !request.json)
    PrintLine(Cat("Nothing to ", request.verb, "."));
  return status;
}

// The daemon's question, for its status record. It reads the user's files, and calls nobody.
Result<> PrintSurvey() {
  v1::MachineStatus status;
  for (const GuaranteeStatus& probed : ProbeGuarantees().value_or(Guarantees())) {
    v1::Guarantee& guarantee = *status.add_guarantees();
    guarantee.set_name(probed.name);
    guarantee.set_holds(probed.holds);
  }
  const std::string home = TRY(FindLocations()).home;
  const std::string own_path = TRY(LastingOwnPath());
  int64_t servers = 0;
  int64_t unconfined = 0;
  bool is_complete = true;
  for (const ConfigFile& file : KnownConfigFiles(home, home)) {
    const Result<LoadedConfig> config = Load(file);
    is_complete &= config.has_value();
    if (!config) continue;
    for (const Server& server : config->servers) {
      ++servers;
      if (!server.is_remote() && (RunsInContainer(server) || !IsWrappedBy(server, own_path)))
        ++unconfined;
    }
  }
  if (is_complete) {
    status.set_mcp_servers(servers);
    status.set_unconfined_mcp_servers(unconfined);
  }
  return WriteAll(STDOUT_FILENO, status.SerializeAsString());
}

const CommandHandler kList("mcp list", [](const Arguments& given) { return Run("list", given); });
const CommandHandler kWrap("mcp wrap", [](const Arguments& given) { return Run("wrap", given); });
const CommandHandler kUnwrap("mcp unwrap",
                             [](const Arguments& given) { return Run("unwrap", given); });

}  // namespace
}  // namespace safehouse::mcp

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "survey")
    return safehouse::mcp::PrintSurvey() ? 0 : 1;
  return safehouse::Dispatch("safehouse-mcp", argc, argv);
}
