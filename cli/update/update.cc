#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

Result<int> SayHowToUpgrade(const Arguments& /*arguments*/) {
  Print(
      "Safehouse does not update itself. Upgrade it the way it was installed: with the package\n"
      "manager, or in a checkout with\n\n"
      "  git pull && ./dev build && cmake --install build --prefix ~/.local\n\n"
      "Running sessions are not disturbed.\n");
  return 0;
}

const CommandHandler kUpdate("update", SayHowToUpgrade);

}  // namespace
}  // namespace safehouse
