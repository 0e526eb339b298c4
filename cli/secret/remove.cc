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

Command DescribeSecretRemove() {
  return {.name = "secret remove",
          .operands = "NAME",
          .summary = "Forget a secret",
          .examples = {{"safehouse secret remove github", "Deletes its value and its binding"}},
          .min_operands = 1,
          .max_operands = 1,
          .run = RemoveSecret};
}

const CommandRegistration kSecretRemove("secret remove", DescribeSecretRemove);

}  // namespace
}  // namespace safehouse
