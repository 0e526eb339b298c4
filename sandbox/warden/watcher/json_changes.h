#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/strings.h"

// Compares chosen parts of a JSON file that its program rewrites all the time.
namespace safehouse {

struct JsonChanges {
  Strings members;       // added or changed, such as "mcpServers.github"
  std::string reverted;  // the new document, with those as they were
};

// Each of `keys` is a dotted path to an object, in which `*` is any key. A member that is removed
// is no change. Nothing is returned if `after` is not JSON; a `before` that is not counts as empty.
std::optional<JsonChanges> CompareJsonMembers(std::string_view before, std::string_view after,
                                              const Strings& keys);

}  // namespace safehouse
