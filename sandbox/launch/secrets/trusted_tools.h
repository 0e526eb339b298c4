#pragma once

#include "lib/base/process.h"
#include "lib/policy/evaluator.h"

namespace safehouse {

// How to run one of the user's tools unconfined: outside any project, and with no directory on its
// PATH that a session under `policy` can write.
ProcessSpec TrustedToolSpec(Strings arguments, const Evaluator& policy);

}  // namespace safehouse
