// safehouse-copy: the `changes` commands, and the copy that `run --copy` works on.
#include <csignal>

#include "cli/changes/helper/cli/invocation.h"
#include "cli/changes/helper/journal.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/ipc/copy_folder.h"
#include "lib/term/command.h"

namespace safehouse::copy {
namespace {

template <Result<int> (*kVerb)(const Invocation&)>
Result<int> WithStore(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  const std::string work = kIsDarwin ? JoinPath(locations.home, kDarwinWorkFolder) : "";
  const Invocation invocation{arguments, Store(locations.state_directory, work),
                              RealPath(".").value_or("/")};
  RaiseDescriptorLimit(10240);  // removing a tree takes one for each level of it
  // A limit on file sizes should fail a write as a full disk does.
  signal(SIGXFSZ, SIG_IGN);
  RecoverAll(invocation.store);
  return kVerb(invocation);
}

const CommandHandler kList("changes list", WithStore<ListCommand>);
const CommandHandler kDiff("changes diff", WithStore<DiffCommand>);
const CommandHandler kApply("changes apply", WithStore<ApplyCommand>);
const CommandHandler kUndo("changes undo", WithStore<UndoCommand>);
const CommandHandler kDiscard("changes discard", WithStore<DiscardCommand>);

}  // namespace
}  // namespace safehouse::copy

int main(int argc, char** argv) {
  using namespace safehouse;
  if (argc > 1 && std::string_view(argv[1]) == "launch") {
    const Result<int> served = copy::WithStore<copy::ServeLaunch>({});
    if (!served) PrintError(served.error());
    return served.value_or(kExitOwnFailure);
  }
  const int status = Dispatch("safehouse-copy", argc, argv);
  // Ending by the signal stops a script too. One that came too late to stop anything is dropped.
  if (status != 0) copy::ReleaseInterrupts();
  return status;
}
