#include <csignal>
#include <map>

#include "cli/changes/helper/cli/invocation.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/ipc/copy_folder.h"
#include "lib/ipc/locations.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse::copy {
namespace {

Result<int> Run(const Strings& words) {
  const std::map<std::string_view, Result<int> (*)(const Invocation&)> verbs{
      {"list", ListCommand}, {"diff", DiffCommand},       {"apply", ApplyCommand},
      {"undo", UndoCommand}, {"discard", DiscardCommand}, {"launch", ServeLaunch}};
  const auto separator = std::find(words.begin(), words.end(), "--");
  if (separator == words.end() || !verbs.contains(words[0])) {
    return Fail("safehouse-copy is run by safehouse", "see `safehouse changes --help`");
  }
  const Locations locations = TRY(FindLocations());
  const std::string work = kIsDarwin ? JoinPath(locations.home, kDarwinWorkFolder) : "";
  const Invocation invocation{Store(locations.state_directory, work), RealPath(".").value_or("/"),
                              Strings(words.begin() + 1, separator),
                              Strings(separator + 1, words.end())};
  RaiseDescriptorLimit(10240);  // removing a tree takes one for each level of it
  // A limit on file sizes should fail a write as a full disk does.
  signal(SIGXFSZ, SIG_IGN);
  RecoverAll(invocation.store);
  return verbs.at(words[0])(invocation);
}

}  // namespace
}  // namespace safehouse::copy

int main(int argc, char** argv) {
  const safehouse::Result<int> status = safehouse::copy::Run({argv + 1, argv + argc});
  if (status) return *status;
  safehouse::PrintError(status.error());
  return safehouse::kExitOwnFailure;
}
