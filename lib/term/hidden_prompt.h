#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace safehouse {

// Asks on the terminal that is standard input, and shows nothing of the answer.
Result<std::string> PromptHidden(std::string_view question);

}  // namespace safehouse
