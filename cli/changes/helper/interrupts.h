#pragma once

#include "lib/base/result.h"

// Ctrl-C, Ctrl-\, SIGTERM and SIGHUP wait while the project is neither as it was nor as it will be.
namespace safehouse::copy {

void HoldInterrupts();
// Fails if one is waiting.
Result<> CheckNotInterrupted();
// One that is waiting now ends the program.
void ReleaseInterrupts();

}  // namespace safehouse::copy
