#pragma once

#include "lib/base/strings.h"
#include "lib/policy/evaluator.h"

namespace safehouse {

// In a user namespace root's files appear as nobody's, and ssh refuses to start if its system
// configuration includes such a file. Returns those files, links resolved.
Strings ForeignSshIncludes(const Evaluator& evaluator);

}  // namespace safehouse
