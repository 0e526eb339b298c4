#pragma once

#include <set>
#include <string>
#include <string_view>

#include "lib/base/strings.h"

namespace safehouse::seatbelt {

// Adds `path` and every directory above it. `paths` must have been filled in this way alone.
void InsertWithAncestors(std::string_view path, std::set<std::string>& paths);

// The patterns of the directories on the way: "a/*/c" gives "a" and "a/*". Those that end in `**`
// would match everything, and are left out.
Strings PatternAncestors(std::string_view pattern);

}  // namespace safehouse::seatbelt
