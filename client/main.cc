// What runs before confinement is kept small, so every other command is in a program of its own.
#include "client/cli/command.h"
#include "client/cli/dispatch.h"
#include "client/cli/output.h"
#include "common/heap.h"
#include "core/locations.h"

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
