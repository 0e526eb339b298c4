#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {
namespace {

Result<int> RemoveSecret(const Arguments& arguments) {
  const std::string name = ToLower(arguments.operands.front());
  const SecretStore store(TRY(FindLocations()));
  TRY(store.Remove(name));
  PrintLine(Cat("Removed ", name, ". A running session can use it until it ends."));
  return 0;
}

const CommandHandler kSecretRemove("secret remove", RemoveSecret);

}  // namespace
}  // namespace safehouse
