// What runs before confinement is kept small, so every command but `run` is in another program.
#include "lib/base/heap.h"
#include "lib/base/owner_access.h"
#include "lib/term/command.h"

int main(int argc, char** argv) {
  safehouse::PrepareHugeHeap();
  safehouse::KeepOwnerAccess();
  return safehouse::Dispatch("safehouse", argc, argv);
}
