#include "cli/mcp/helper/cli/request.h"
#include "cli/mcp/helper/clients.h"
#include "cli/mcp/helper/servers.h"
#include "lib/base/files.h"
#include "lib/ipc/audit_note.h"
#include "lib/term/output.h"

namespace safehouse::mcp {
namespace {

// Empty if the server is to stay as it is.
Result<std::optional<Change>> PlanChange(const Request& request, const LoadedConfig& config,
                                         size_t index) {
  const Server& server = config.servers[index];
  if (!request.all && !Contains(request.names, server.name)) return std::nullopt;
  const bool wrapped = WrapperLength(server.command_line) != 0;
  if (request.verb == "unwrap") return wrapped ? std::optional(Change{index, {}}) : std::nullopt;
  if (server.is_remote() || (!wrapped && RunsInContainer(server))) {
    const std::string why =
        Cat(server.name, server.is_remote() ? " runs elsewhere" : " runs in a container",
            ", where Safehouse cannot confine it");
    const char* fix =
        server.is_remote()
            ? "remove it if you do not trust it"
            : "limit it with the container's own options, or run the server without one";
    if (!request.all) return Fail(why, fix);
    if (!server.is_remote()) PrintWarning(why, fix);
    return std::nullopt;
  }
  if (IsWrappedBy(server, request.own_path)) {
    if (request.secrets.empty()) return std::nullopt;
    return Fail(Cat("server ", server.name, " is wrapped already"),
                "unwrap it, then wrap it with --secret; its policy is kept");
  }
  if (wrapped) {
    return Fail(Cat("server ", server.name, " names a `safehouse` that may not confine it"),
                "unwrap it, then wrap it again");
  }
  const std::string policy = PolicyPathFor(config.file, server, request.locations);
  return Change{index,
                TRY(WrapperFor(config.file, server, request.own_path, policy, request.secrets))};
}

// Returns what the new policy grants.
Result<Strings> WriteFirstPolicy(const Request& request, const ConfigFile& file,
                                 const Server& server, const std::string& path) {
  Strings grants;
  // A stranger may have written a project's file, and chosen what passes for the server's code.
  if (!file.in_project) {
    Strings plain{request.own_path, "run", "--workdir=", "--"};
    plain.insert(plain.end(), server.command_line.begin(), server.command_line.end());
    const ResolvedPolicy defaults = TRY(PolicyOfServer(file, server, plain));
    for (const std::string& code : FindServerCode(server, request.locations.home)) {
      if (IsSafeToGrant(defaults, code)) grants.push_back(code);
    }
  }
  TRY(MakeDirectories(std::string(ParentOf(path))));
  TRY(WriteFileAtomically(path, DraftPolicy(server, grants, request.locations.home)));
  return grants;
}

// Tries the policy as the server will meet it, and returns whether that is confined.
bool WarnOfPolicy(const Request& request, const ConfigFile& file, const Server& server,
                  Strings line) {
  line.insert(line.end(), server.command_line.begin(), server.command_line.end());
  const std::string fix =
      Cat("edit ", request.Shown(PolicyPathFor(file, server, request.locations)));
  const Result<ResolvedPolicy> policy = PolicyOfServer(file, server, line);
  if (!policy) {
    PrintWarning(Cat(server.name, " will not start: ", policy.error().cause), policy.error().fix);
    return false;
  }
  for (const std::string& code : FindServerCode(server, request.locations.home)) {
    if (policy->evaluator().CanRead(ResolvePath(code).path)) continue;
    PrintWarning(
        Cat(server.name, " cannot read ", request.Shown(code), ", which looks like its code"),
        Cat("if it is, ", fix));
  }
  if (server.entry.Find("envFile") != nullptr) {
    PrintWarning(Cat("variables from the envFile of ", server.name, " no longer reach it"),
                 "name them under [env] pass in its policy");
  }
  for (const v1::SecretBinding& secret : request.secrets) {
    for (const std::string& variable : secret.variables()) {
      if (!Contains(server.variables, variable)) continue;
      PrintWarning(Cat(server.name, " now gets a placeholder in ", variable,
                       ", but its configuration still sets that"),
                   Cat("delete the real token from ", request.Shown(file.path)));
    }
  }
  const Strings gaps = GapsIn(*policy);
  for (const std::string& gap : gaps) PrintWarning(Cat(server.name, " is loose: ", gap));
  return gaps.empty();
}

void ReportChange(const Request& request, const ConfigFile& file, const Server& server,
                  const Change& change, const Strings& grants, const std::string& backup) {
  const bool wrapped = !change.wrapper.empty();
  const bool confined = wrapped && WarnOfPolicy(request, file, server, change.wrapper);
  const std::string policy = PolicyPathFor(file, server, request.locations);
  RecordAction("mcp." + request.verb, server.name, Cat(file.client, ": ", file.path));
  if (request.json) {
    PrintLine(ServerToJson(file, server, confined)
                  .Text("policy", policy)
                  .Texts("granted", grants)
                  .Text("backup", backup)
                  .Render());
    return;
  }
  PrintLine(Cat(wrapped ? "Wrapped " : "Unwrapped ", Printable(server.name), " in ",
                request.Shown(file.path), "; restart ", file.client, " to apply it."));
  for (const std::string& grant : grants) {
    PrintLine(Cat("  it may read its own code: ", request.Shown(grant)));
  }
  if (wrapped) PrintLine(Cat("  grant it files in ", request.Shown(policy)));
  PrintLine(Cat("  backup: ", request.Shown(backup)));
}

}  // namespace

Result<size_t> ChangeServers(const Request& request, const LoadedConfig& config) {
  std::vector<Change> changes;
  for (size_t i = 0; i < config.servers.size(); ++i) {
    if (auto change = TRY(PlanChange(request, config, i))) changes.push_back(std::move(*change));
  }
  if (changes.empty()) return 0;
  const std::string rewritten = TRY(Rewrite(config.file, config.text, changes));
  std::map<size_t, Strings> grants;
  for (const Change& change : changes) {
    const Server& server = config.servers[change.server];
    const std::string policy = PolicyPathFor(config.file, server, request.locations);
    if (change.wrapper.empty() || FileType(policy) != 0) continue;
    grants[change.server] = TRY(WriteFirstPolicy(request, config.file, server, policy));
  }
  const std::string backup =
      TRY(ReplaceConfig(config.file, config.text, rewritten, request.locations));
  for (const Change& change : changes) {
    ReportChange(request, config.file, config.servers[change.server], change, grants[change.server],
                 backup);
  }
  return changes.size();
}

}  // namespace safehouse::mcp
