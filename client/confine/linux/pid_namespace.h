#pragma once

#include "common/result.h"

namespace safehouse {

// Where Landlock cannot keep signals in, a PID namespace does. This returns in a child inside it.
// The calling process stays behind as the child's stand-in: it passes signals on, stops when the
// child stops, and ends as the child ends.
Result<> ContinueInPidNamespace();

}  // namespace safehouse
