#pragma once

#include <string_view>

#include "lib/policy/evaluator.h"

// What the closed folders above a grant look like. None of this opens anything.
namespace safehouse {

// True if access(2) should say yes to the closed `folder`. Tools ask about HOME, or ~/.cache,
// before they use a folder of their own in it.
bool LeadsToGrant(const Evaluator& evaluator, v1::Access access, std::string_view folder);

// Tools look for these names in each folder above the project, and many stop at one that is
// closed. So it looks absent.
enum class UpwardSearch {
  kNone,
  kForWorkspace,  // the project stands alone without it
  kForSettings,   // its absence may change a result
};
UpwardSearch ClassifyUpwardSearch(const Evaluator& evaluator, std::string_view path);

}  // namespace safehouse
