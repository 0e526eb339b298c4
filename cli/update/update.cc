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

Command DescribeUpdate() {
  return {.summary = "Say how to upgrade",
          .options = {{"head", "", "Accepted for Agent Safehouse's scripts; changes nothing"}},
          .examples = {{"safehouse update", "Print the steps, and change nothing"}},
          .run = SayHowToUpgrade};
}

const CommandRegistration kUpdate("update", DescribeUpdate);

}  // namespace
}  // namespace safehouse
