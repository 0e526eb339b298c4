#include "lib/policy/rule_index.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <deque>

#include "lib/policy/rules.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

std::string PickPath(const Strings& names) {
  return Join(*rc::gen::resize(4, rc::gen::container<Strings>(rc::gen::elementOf(names))), "/");
}

RC_GTEST_PROP(RuleIndex, FindsJustTheRulesThatMatch, ()) {
  const Strings names{"ab", "abc", ".env", "a*b", "b"};
  const Strings globs{"ab", "a*", "*bc", "a*b", ".env*", "*", "**", "b"};
  std::deque<v1::FileRule> rules;
  RuleIndex index;
  for (int count = *rc::gen::inRange(0, 60); count > 0; --count) {
    v1::FileRule& rule = rules.emplace_back();
    rule.set_path("/" + PickPath(names));
    rule.set_pattern(PickPath(globs));
    rule.set_only_itself(*rc::gen::arbitrary<bool>());
    index.Add(rule);
  }
  for (int i = 0; i < 20; ++i) {
    const std::string path = "/" + PickPath(names);
    RuleIndex::Rules expected;
    for (const v1::FileRule& rule : rules) {
      if (Matches(rule, path)) expected.push_back(&rule);
    }
    std::stable_sort(expected.begin(), expected.end(), [](const auto* a, const auto* b) {
      return a->path().size() > b->path().size();
    });
    RC_ASSERT(index.Matching(path) == expected);
  }
}

}  // namespace
}  // namespace safehouse::test
