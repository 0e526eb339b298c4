#pragma once

#include "lib/base/strings.h"
#include "lib/policy/evaluator.h"

namespace safehouse {

// In a user namespace root's files appear as nobody's, and ssh refuses to start if the user's
// configuration, or a file that any includes, is such a one. Returns those files, links resolved.
Strings ForeignSshIncludes(const Evaluator& evaluator);

}  // namespace safehouse
