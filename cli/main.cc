#include "lib/term/command.h"

int main(int argc, char** argv) {
  return safehouse::Dispatch(safehouse::kCommandsProgram, argc, argv);
}
