#pragma once

#include "lib/base/result.h"

// The gateway parses what a session sends it and holds real keys, so it is sandboxed too.
namespace safehouse::gateway {

// Keeps the user's other processes from attaching to this one.
void RefuseDebuggers();

// Leaves this process its open descriptors, IP sockets, and the files that a name lookup reads.
// Call it while the process has one thread.
Result<> ConfineGateway();

// Linux only: the part of ConfineGateway that does not hide files.
Result<> RestrictSystemCalls();

}  // namespace safehouse::gateway
