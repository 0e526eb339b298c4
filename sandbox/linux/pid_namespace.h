#pragma once

#include "lib/base/result.h"

namespace safehouse {

// Where Landlock cannot keep signals in, a PID namespace does. This returns in a child inside it,
// and leaves a proxy parent behind.
Result<> ContinueInPidNamespace();

}  // namespace safehouse
