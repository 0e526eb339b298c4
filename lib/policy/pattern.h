#pragma once

#include <string_view>

#include "lib/base/result.h"
#include "lib/base/strings.h"

// Patterns over relative paths. `*` matches any run of bytes within one name, a leading dot
// included; `**`, as a whole component, matches any number of names. Nothing else is special.
namespace safehouse {

bool MatchesName(std::string_view pattern, std::string_view name);

// True if `pattern` matches all of `path`.
bool MatchesPath(std::string_view pattern, std::string_view path);

// True if `pattern` matches `path` or one of its ancestors.
bool MatchesPathOrAncestor(std::string_view pattern, std::string_view path);

// True if `pattern` could match something strictly under `directory`.
bool MayMatchBelow(std::string_view pattern, std::string_view directory);

// "a{b,c}" to "ab" and "ac". Braces nest. Refuses unbalanced ones and more than 256 results.
Result<Strings> ExpandBraces(std::string_view text);

}  // namespace safehouse
