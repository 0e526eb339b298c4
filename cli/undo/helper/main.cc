// safehouse-undo: `history`, `undo` and `redo`.
#include <csignal>

#include "cli/changes/helper/journal.h"
#include "lib/base/process.h"
#include "lib/term/command.h"

int main(int argc, char** argv) {
  using namespace safehouse;
  RaiseDescriptorLimit(10240);  // removing a tree takes one for each level of it
  // A limit on file sizes should fail a write as a full disk does.
  signal(SIGXFSZ, SIG_IGN);
  const int status = Dispatch("safehouse-undo", argc, argv);
  // Ending by the signal stops a script too. One that came too late to stop anything is dropped.
  if (status == kExitOwnFailure) copy::ReleaseInterrupts();
  return status;
}
