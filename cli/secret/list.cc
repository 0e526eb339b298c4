#include "cli/secret/secrets.h"
#include "lib/base/json.h"
#include "lib/base/quoting.h"
#include "lib/policy/secret_binding.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {
namespace {

Strings SecretAsRow(const v1::StoredSecret& secret) {
  const v1::SecretBinding& binding = secret.binding();
  Strings row{binding.name(),
              Join(binding.variables(), ","),
              Join(binding.hosts(), ","),
              Join(binding.headers(), ","),
              DescribeRequests(binding),
              secret.has_command() ? Cat("$ ", secret.command()) : SecretSourceName(secret)};
  return Mapped(row, Printable);
}

Result<int> ListSecrets(const Arguments& arguments) {
  const SecretStore store(TRY(FindLocations()));
  std::vector<Strings> rows{{"NAME", "VARIABLES", "HOSTS", "HEADERS", "REQUESTS", "FROM"}};
  int status = 0;
  const TeamSecrets offered = FetchTeamSecrets().value_or(TeamSecrets());
  for (const std::string& name : store.Names()) {
    Result<v1::StoredSecret> secret = store.Load(name);
    const v1::TeamSecret* teams = FindTeamSecret(offered, name, secret ? secret->team() : "");
    if (secret && teams != nullptr && FollowsTeam(*secret, *teams))
      *secret->mutable_binding() = teams->binding();
    if (!secret) {
      PrintError(secret.error());
      status = kExitOwnFailure;
    } else if (arguments.Has("json")) {
      PrintLine(SecretAsJson(*secret).Render());
    } else {
      rows.push_back(SecretAsRow(*secret));
    }
  }
  if (rows.size() > 1) {
    Print(FormatColumns(rows));
  } else if (!arguments.Has("json") && status == 0) {
    PrintLine("No secrets. Add one with `safehouse secret set anthropic`.");
  }
  for (const v1::TeamSecret& teams : offered) {
    if (const std::string todo = WhatSecretNeeds(store, teams); !todo.empty()) {
      PrintWarning(Cat("team ", teams.team(), " binds the secret ", teams.binding().name(),
                       ", and you have not taken that up"),
                   todo);
    }
  }
  return status;
}

const CommandHandler kSecretList("secret list", ListSecrets);

}  // namespace
}  // namespace safehouse
