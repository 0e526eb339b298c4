#include "daemon/approvals/approvals.h"
#include "daemon/approvals/governed.h"
#include "daemon/server/rpc_service.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/plan.h"
#include "safehouse/v1/compile.grpc.pb.h"
#include "safehouse/v1/policies.grpc.pb.h"

namespace safehouse {
namespace {

v1::PolicySummary& AddSummary(v1::ListPoliciesResponse& response, std::string name,
                              std::string kind, std::string summary) {
  v1::PolicySummary& added = *response.add_policies();
  added.set_name(std::move(name));
  added.set_kind(std::move(kind));
  added.set_summary(std::move(summary));
  return added;
}

std::string TeamThatForbids(const BuiltInModule& module, const std::vector<TeamStanding>& teams) {
  for (const TeamStanding& team : teams) {
    if (!team.set) continue;
    for (const Statement& statement : team.set->locked.statements) {
      const bool names_it =
          statement.value == module.name || Contains(module.aliases, statement.value);
      if (statement.key() == Key::kForbid && names_it) return team.set->Stamp();
    }
  }
  return "";
}

void ListUsersPolicies(std::string_view config_directory, v1::ListPoliciesResponse& response) {
  Strings names;
  const auto entries = ListDirectory(JoinPath(config_directory, "policies"));
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    std::string name = entry.name.substr(0, entry.name.rfind('.'));
    if (entry.name.ends_with(".toml") && IsPlainName(name)) names.push_back(std::move(name));
  }
  std::sort(names.begin(), names.end());
  for (const std::string& name : names) {
    AddSummary(response, name, "user", NamedPolicyPath(config_directory, name));
  }
}

Result<v1::ListPoliciesResponse> ListPolicies(Store& store, Teams& teams,
                                              const v1::ListPoliciesRequest& request) {
  const std::vector<TeamStanding> standings = TRY(teams.Survey());
  v1::ListPoliciesResponse response;
  for (const BuiltInModule& module : TRY(Catalogue::Get())->modules()) {
    v1::PolicySummary& summary = AddSummary(response, module.name, module.kind, module.summary);
    summary.mutable_aliases()->Assign(module.aliases.begin(), module.aliases.end());
    summary.mutable_commands()->Assign(module.commands.begin(), module.commands.end());
    summary.mutable_platforms()->Assign(module.platforms.begin(), module.platforms.end());
    summary.set_leaves_sandbox(module.leaves_sandbox);
    summary.set_forbidden_by(TeamThatForbids(module, standings));
  }
  ListUsersPolicies(request.config_directory(), response);
  for (const TeamStanding& team : standings) {
    if (!team.set) continue;
    for (const auto& [name, file] : team.set->named) {
      AddSummary(response, Cat(team.set->name, ":", name), "team",
                 Cat(file.source, " of ", team.set->Stamp()));
    }
  }
  for (v1::Approval& approval : TRY(store.Query(ListApprovals))) {
    *response.add_approvals() = std::move(approval);
  }
  return response;
}

v1::SourceFile ShownFile(std::string path, std::string_view content) {
  v1::SourceFile file;
  file.set_path(std::move(path));
  file.set_content(std::string(content));
  return file;
}

// The user's named policy, a team's, a team's own file, and then a built-in module.
Result<v1::SourceFile> ShowPolicy(Store& store, Teams& teams,
                                  const v1::ShowPolicyRequest& request) {
  const std::string& name = request.name();
  if (IsPlainName(name)) {
    const std::string path = NamedPolicyPath(request.config_directory(), name);
    if (const auto content = TRY(ReadFileIfPresent(path))) return ShownFile(path, *content);
  }
  for (const TeamStanding& team : TRY(teams.Survey())) {
    if (!team.set) continue;
    std::string path(name == team.set->name ? kTeamFileName : "");
    for (const auto& [candidate, file] : team.set->named) {
      if (name == candidate || name == Cat(team.set->name, ":", candidate)) path = file.source;
    }
    if (path.empty()) continue;
    const v1::FetchedSet stored = TRY(store.Query(ReadStoredFiles, team.membership));
    for (const v1::FetchedSet::File& file : stored.files()) {
      if (file.path() == path)
        return ShownFile(Cat("team ", team.set->Stamp(), ", ", path), file.content());
    }
  }
  const Catalogue& catalogue = *TRY(Catalogue::Get());
  // A rule's origin, such as builtin:base/secrets.toml, names a module too.
  for (const BuiltInModule& module : catalogue.modules()) {
    if (module.rules.source == name) return ShownFile(name, module.text);
  }
  const BuiltInModule& module = *TRY(catalogue.Require(ToLower(name)));
  return ShownFile(module.rules.source, module.text);
}

class CompilerService final : public RpcService<v1::Compiler> {
  using RpcService::RpcService;

  REPLYING_RPC(ServerUnaryStreamer, Compile, CompileRequest, CompileResponse) {
    return replies.send(*TRY(CompileGoverned(store_, teams_, request)));
  }
};

class PolicyService final : public RpcService<v1::Policies> {
  using RpcService::RpcService;

  UNARY_RPC(List, ListPoliciesRequest, ListPoliciesResponse) {
    return ListPolicies(store_, teams_, request);
  }
  UNARY_RPC(Show, ShowPolicyRequest, SourceFile) { return ShowPolicy(store_, teams_, request); }
  UNARY_RPC(Review, CompileRequest, ReviewResponse) {
    return ReviewGoverned(store_, teams_, request);
  }
  UNARY_RPC(Approve, CompileRequest, ReviewResponse) {
    return ApproveGoverned(store_, teams_, request);
  }

  UNARY_RPC(Revoke, RevokeRequest, RevokeResponse) {
    v1::RevokeResponse response;
    response.set_revoked(TRY(store_.Write(RevokeApproval, request.project())));
    return response;
  }
};

}  // namespace

void StartPolicyServices(const DaemonContext& context) {
  context.server.Add<CompilerService>(context);
  context.server.Add<PolicyService>(context);
}

}  // namespace safehouse
