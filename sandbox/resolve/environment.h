#pragma once

#include "lib/policy/evaluator.h"
#include "sandbox/resolve/options/options.h"

namespace safehouse {

// The command's environment: the clean one or the whole, then the policies', the file's, the
// passed names and the assignments, each over those before it.
Result<Environment> BuildEnvironment(const LaunchOptions& options, const Evaluator& evaluator);

}  // namespace safehouse
