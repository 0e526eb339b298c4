#include <fnmatch.h>

#include "lib/base/paths.h"
#include "lib/policy/pattern.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

bool LibraryMatches(std::string_view pattern, std::string_view name) {
  std::string escaped;
  for (const char byte : pattern) escaped += byte == '*' ? "*" : Cat('\\', byte);
  return fnmatch(escaped.c_str(), std::string(name).c_str(), 0) == 0;
}

// For each count of leading names in `path`, whether `pattern` matches just those.
std::vector<bool> MatchingDepths(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> names = PathComponents(path);
  std::vector<bool> depths(names.size() + 1);
  depths[0] = true;
  for (const std::string_view wanted : PathComponents(pattern)) {
    std::vector<bool> next(depths.size());
    next[0] = wanted == "**" && depths[0];
    for (size_t at = 1; at < next.size(); ++at) {
      next[at] = wanted == "**" ? depths[at] || next[at - 1]
                                : depths[at - 1] && LibraryMatches(wanted, names[at - 1]);
    }
    depths = next;
  }
  return depths;
}

// The first line is a pattern, and the second a path.
FUZZ_CHECK(Pattern) {
  const std::vector<std::string_view> lines = Split(bytes.substr(0, 200), '\n');
  if (lines.size() < 2 || Contains(bytes, '\0')) return;
  const std::string pattern = NormalizePath(lines[0]).substr(1);
  const std::string path = NormalizePath(lines[1]).substr(1);
  const std::vector<bool> depths = MatchingDepths(pattern, path);
  REQUIRE(MatchesPath(pattern, path) == depths.back());
  REQUIRE(MatchesPathOrAncestor(pattern, path) == Contains(depths, true));
  // A search that prunes by this must not miss a match.
  if (depths.back() && !path.empty()) {
    REQUIRE(MayMatchBelow(pattern, ParentOf("/" + path).substr(1)));
  }
}

FUZZ_CHECK(Braces) {
  for (const std::string& result : ExpandBraces(bytes).value_or(Strings())) {
    REQUIRE(result.size() <= bytes.size() && !Contains(result, '{') && !Contains(result, '}'));
  }
}

}  // namespace
}  // namespace safehouse
