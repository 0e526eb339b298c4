#include "lib/ipc/audit_note.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {
namespace {

Result<int> RemoveSecret(const Arguments& arguments) {
  const std::string name = ToLower(arguments.operands.front());
  const SecretStore store(TRY(FindLocations()));
  TRY(store.Remove(name));
  RecordAction("secret.remove", name, "");
  return Report(arguments, JsonObject().Text("name", name).Bool("removed", true),
                Cat("Removed ", name, ". A running session can use it until it ends."));
}

const CommandHandler kSecretRemove("secret remove", RemoveSecret);

}  // namespace
}  // namespace safehouse
