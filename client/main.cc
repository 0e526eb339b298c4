// What runs before confinement is kept small, so every other command is in a program of its own.
#include "lib/base/heap.h"
#include "lib/ipc/locations.h"
#include "lib/term/command.h"
#include "lib/term/dispatch.h"
#include "lib/term/output.h"

int main(int argc, char** argv) {
  using namespace safehouse;
  constexpr size_t kHeapBeforePolicyBytes = 150'000;
  Strings words(argv + 1, argv + argc);
  if (AsksToRun(words)) {
    PrepareHeap(kHeapBeforePolicyBytes);
    return Dispatch(std::move(words));
  }
  const Result<std::string> others = FindOwnProgram(kCommandsProgram);
  if (others) execv(others->c_str(), argv);
  PrintError(others ? FailWithErrno("cannot run", *others, "install Safehouse again").value()
                    : others.error());
  return kExitOwnFailure;
}
