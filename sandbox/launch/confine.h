#pragma once

#include "sandbox/launch/launch.h"

// The back end. The build picks linux/ or darwin/.
namespace safehouse {

// Confines the calling process and hands the session to the warden. All that is left is the exec;
// after a failure the caller must not run the command.
Result<> Confine(Launch& launch);

// True if the kernel says that this process is under some sandbox.
bool IsConfined();

// Which guarantees a default session would have here, found by trying. Fails if none could run.
Result<Guarantees> ProbeGuarantees();

}  // namespace safehouse
