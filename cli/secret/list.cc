#include "lib/base/json.h"
#include "lib/base/quoting.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {
namespace {

std::string SecretSourceName(const v1::StoredSecret& secret) {
  if (secret.has_command()) return "command";
  return secret.has_keyring_item() ? "keyring" : "file";
}

std::string SecretAsJson(const v1::StoredSecret& secret) {
  const v1::SecretBinding& binding = secret.binding();
  return JsonObject()
      .Text("name", binding.name())
      .Texts("env", binding.variables())
      .Texts("hosts", binding.hosts())
      .Texts("headers", binding.headers())
      .Texts("methods", binding.methods())
      .Texts("paths", binding.paths())
      .Text("base_url_env", binding.base_url_variable())
      .Text("store", SecretSourceName(secret))
      .Text("command", secret.command())
      .Render();
}

Strings SecretAsRow(const v1::StoredSecret& secret) {
  const v1::SecretBinding& binding = secret.binding();
  const std::string limits = Cat(Join(binding.methods(), ","), " ", Join(binding.paths(), ","));
  Strings row{binding.name(),
              Join(binding.variables(), ","),
              Join(binding.hosts(), ","),
              Join(binding.headers(), ","),
              Trim(limits).empty() ? "any" : std::string(Trim(limits)),
              secret.has_command() ? Cat("$ ", secret.command()) : SecretSourceName(secret)};
  return Mapped(row, Printable);
}

Result<int> ListSecrets(const Arguments& arguments) {
  const SecretStore store(TRY(FindLocations()));
  std::vector<Strings> rows{{"NAME", "VARIABLES", "HOSTS", "HEADERS", "REQUESTS", "FROM"}};
  int status = 0;
  for (const std::string& name : store.Names()) {
    const Result<v1::StoredSecret> secret = store.Load(name);
    if (!secret) {
      PrintError(secret.error());
      status = kExitOwnFailure;
    } else if (arguments.Has("json")) {
      PrintLine(SecretAsJson(*secret));
    } else {
      rows.push_back(SecretAsRow(*secret));
    }
  }
  if (rows.size() > 1) {
    Print(FormatColumns(rows));
  } else if (!arguments.Has("json") && status == 0) {
    PrintLine("No secrets. Add one with `safehouse secret set anthropic`.");
  }
  return status;
}

const CommandHandler kSecretList("secret list", ListSecrets);

}  // namespace
}  // namespace safehouse
