#pragma once

#include "lib/base/process.h"
#include "lib/policy/evaluator.h"

namespace safehouse {

// How to run one of the user's tools unconfined: outside any project, and with variables that name
// no folder or file that any session has ever been able to write.
ProcessSpec TrustedToolSpec(Strings arguments, const Evaluator& policy,
                            std::string_view state_directory);

// Those of `environment` that a program needs to find the user's desktop and Safehouse's files.
// `also` has patterns for more, with spaces between.
Environment DesktopVariables(Environment environment, std::string_view also = {});

// For a program of the desktop, which a session can cause to run. It gets only the variables above.
ProcessSpec DesktopToolSpec(Strings arguments, const Evaluator& policy,
                            std::string_view state_directory, std::string_view also = {});

}  // namespace safehouse
