#include "cli/inside/stand_ins.h"
#include "lib/base/paths.h"
#include "lib/term/command.h"

int main(int argc, char** argv) {
  using namespace safehouse;
  if (const auto done = RunStandIn(BaseName(argv[0]), {argv + 1, argv + argc})) {
    if (!*done) PrintError(done->error());
    return *done ? 0 : 1;
  }
  return Dispatch(kCommandsProgram, argc, argv);
}
