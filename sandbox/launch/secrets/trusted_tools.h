#pragma once

#include "lib/base/process.h"
#include "lib/policy/evaluator.h"

namespace safehouse {

// How to run one of the user's tools unconfined: outside any project, and with no directory on its
// PATH that a session under `policy` can write.
ProcessSpec TrustedToolSpec(Strings arguments, const Evaluator& policy);

// The same for a program of the desktop, which a session can cause to run. It gets only the
// variables that a desktop needs, less any folder or file in them that the session can write.
ProcessSpec DesktopToolSpec(Strings arguments, const Evaluator& policy);

}  // namespace safehouse
