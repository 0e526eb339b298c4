#pragma once

#include "lib/policy/evaluator.h"
#include "sandbox/resolve/options/options.h"

namespace safehouse {

// The command's environment: the clean one or the whole, then the policies', the file's, the
// passed names and the assignments, each over those before it.
Result<Environment> BuildEnvironment(const LaunchOptions& options, const Evaluator& evaluator);

// True if one of the policy's `env.settings` names the variable.
bool IsSettingVariable(const v1::Policy& policy, std::string_view name);

// The user's variables that a tool would have used, and that were left out for the credential in
// them. One that a --secret stands in for is not missed.
Strings WithheldVariables(const v1::Policy& policy, const Environment& environment);

}  // namespace safehouse
