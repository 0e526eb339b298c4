#include <regex.h>

#include "lib/base/paths.h"
#include "lib/compiler/appended/filter_rules.h"
#include "lib/policy/rules.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::seatbelt {
namespace {

// The first line is a regex, and the others paths. Its rules cover what the C library matches.
FUZZ_CHECK(Regex) {
  Strings paths = SplitList(bytes, '\n');
  if (paths.empty() || Contains(bytes, '\0')) return;
  const std::string regex = paths[0];
  const auto widened = RegexToRules(regex, /*may_widen=*/true);
  // The library takes exponential time over a long one.
  if (!widened || regex.size() > 48) return;
  const auto exact = RegexToRules(regex, /*may_widen=*/false);
  regex_t compiled;
  if (regcomp(&compiled, regex.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return;

  paths.resize(std::min<size_t>(paths.size(), 6));
  if (!widened->empty()) paths.push_back(RuleTarget(widened->back()));
  for (const std::string& line : paths) {
    const std::string path = NormalizePath(line.substr(0, 64));
    if (path == "/") continue;
    const auto covers = [&](const v1::FileRule& rule) { return Matches(rule, path); };
    const bool matches = regexec(&compiled, path.c_str(), 0, nullptr, 0) == 0;
    REQUIRE(!matches || std::any_of(widened->begin(), widened->end(), covers));
    REQUIRE(!exact || matches == std::any_of(exact->begin(), exact->end(), covers));
  }
  regfree(&compiled);
}

}  // namespace
}  // namespace safehouse::seatbelt
