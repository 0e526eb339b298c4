#include <rapidcheck.h>

#include <regex>

#include "lib/base/files.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/policy/pattern.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

std::string RandomPath(const Strings& components, int most) {
  Strings chosen;
  for (int count = *rc::gen::resize(100, rc::gen::inRange(1, most + 1)); count > 0; --count) {
    chosen.push_back(*rc::gen::elementOf(components));
  }
  return Join(chosen, "/");
}

// Matches a path that has a slash after each component.
std::regex AsRegex(std::string_view pattern) {
  std::string text;
  for (const std::string_view component : Split(pattern, '/')) {
    text += component == "**"
                ? "([^/]+/)*"
                : std::regex_replace(std::string(component), std::regex("\\*"), "[^/]*") + "/";
  }
  return std::regex(text);
}

TEST(Patterns, AgreeWithARegularExpression) {
  EXPECT_TRUE(rc::check([] {
    const std::string pattern = RandomPath({"a", "b", "*", "**", "a*", "*b", "a*b*"}, 4);
    const std::regex reference = AsRegex(pattern);
    for (int i = 0; i < 10; ++i) {
      const std::string path = RandomPath({"a", "b", "ab", "abab", "ba"}, 5);
      RC_ASSERT(MatchesPath(pattern, path) == std::regex_match(path + "/", reference));
      RC_ASSERT(MatchesPathOrAncestor(pattern, path) ==
                std::regex_search(path + "/", reference, std::regex_constants::match_continuous));
      if (MatchesPath(pattern, path + "/a")) RC_ASSERT(MayMatchBelow(pattern, path));
    }
  }));
}

TEST(Patterns, BracesNestAndAreBounded) {
  EXPECT_THAT(Must(ExpandBraces("a{b,c{,d}}e")), ElementsAre("abe", "ace", "acde"));
  EXPECT_THAT(ErrorOf(ExpandBraces("a{b")), HasSubstr("no partner"));
  EXPECT_THAT(ErrorOf(ExpandBraces("a}")), HasSubstr("no partner"));
  EXPECT_THAT(ErrorOf(ExpandBraces(Join(Strings(40, "{a,b}"), ""))), HasSubstr("more than"));
}

TEST(Resolving, AgreesWithRealpath) {
  const ScratchDirectory scratch;
  PutFile(scratch / "d/d/f", "");
  for (const auto& [link, target] : {std::pair("l", "d/d"), std::pair("d/l", ".."),
                                     std::pair("d/d/l", "f"), std::pair("o", "o")}) {
    ASSERT_EQ(symlink(target, (scratch / link).c_str()), 0);
  }
  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < 10; ++i) {
      const std::string path = scratch / RandomPath({"d", "d", "l", "l", "f", "o", ".."}, 5);
      const ResolvedPath resolved = ResolvePath(path);
      RC_ASSERT((resolved.type == 0 ? "" : resolved.path) == RealPath(path).value_or(""));
    }
  }));
}

}  // namespace
}  // namespace safehouse::test
