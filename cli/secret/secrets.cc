#include "cli/secret/secrets.h"

#include "lib/ipc/daemon_client.h"
#include "lib/policy/secret_binding.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

Result<TeamSecrets> FetchTeamSecrets() {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const auto listed =
      TRY(daemon.Call<v1::ListTeamsResponse>("safehouse.v1.Teams/List", v1::ListTeamsRequest()));
  TeamSecrets secrets;
  for (const v1::TeamStatus& team : listed.teams()) secrets.MergeFrom(team.secrets());
  return secrets;
}

std::string SecretSourceName(const v1::StoredSecret& secret) {
  if (secret.has_command()) return "command";
  return secret.has_keyring_item() ? "keyring" : "file";
}

JsonObject SecretAsJson(const v1::StoredSecret& secret) {
  const v1::SecretBinding& binding = secret.binding();
  return JsonObject()
      .Text("name", binding.name())
      .Texts("env", binding.variables())
      .Texts("hosts", binding.hosts())
      .Texts("headers", binding.headers())
      .Texts("methods", binding.methods())
      .Texts("paths", binding.paths())
      .Texts("allow", Mapped(binding.allow(), DescribeRequestRule))
      .Texts("deny", Mapped(binding.deny(), DescribeRequestRule))
      .Text("team", secret.team())
      .Text("base_url_env", binding.base_url_variable())
      .Text("store", SecretSourceName(secret))
      .Text("command", secret.command());
}

std::string WhatSecretNeeds(const SecretStore& store, const v1::TeamSecret& teams) {
  const Result<v1::StoredSecret> stored = store.Load(teams.binding().name());
  if (stored && FollowsTeam(*stored, teams)) return "";
  return Cat("safehouse secret ", stored ? "approve " : "set ", teams.binding().name());
}

}  // namespace safehouse
