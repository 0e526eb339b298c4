#include "lib/policy/evaluator.h"

#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

class EvaluatorTest : public ::testing::Test {
 protected:
  v1::FileRule& Rule(v1::FileRule::Effect effect, uint32_t access, std::string_view path,
                     uint32_t layer, const std::string& pattern = {}) {
    v1::FileRule& rule = *policy.add_files() = MakeRule(effect, access, path, layer, {});
    rule.set_pattern(pattern);
    return rule;
  }
  v1::FileRule& Grant(std::string_view path, uint32_t layer, const std::string& pattern = {}) {
    return Rule(v1::FileRule::ALLOW, kGrantWrite, path, layer, pattern);
  }
  v1::FileRule& Deny(std::string_view path, uint32_t layer, const std::string& pattern = {}) {
    return Rule(v1::FileRule::DENY, kDenyAll, path, layer, pattern);
  }
  bool CanRead(std::string_view path) const { return Evaluator(policy).CanRead(path); }

  v1::Policy policy;
};

TEST_F(EvaluatorTest, ClosedUnlessGranted) {
  Grant("/h/p", layer::kBase);
  EXPECT_TRUE(CanRead("/h/p/a"));
  EXPECT_FALSE(CanRead("/h/p2"));
  EXPECT_FALSE(CanRead("/h"));
}

TEST_F(EvaluatorTest, DenySurvivesBroaderAllowOfLaterLayer) {
  Deny("/h/.ssh", layer::kBase);
  Grant("/h", layer::kFlags);
  Grant("/h", layer::kFlags, "**");
  Grant("/h", layer::kFlags, ".*");
  EXPECT_FALSE(CanRead("/h/.ssh/id"));
  EXPECT_TRUE(CanRead("/h/notes"));
}

TEST_F(EvaluatorTest, OnlyLaterLayerThatNamesThePathReopensIt) {
  Deny("/h/.ssh", layer::kUser);
  Grant("/h/.ssh/early", layer::kBase);
  Grant("/h/.ssh/same", layer::kUser);
  Grant("/h/.ssh/later", layer::kFlags);
  EXPECT_FALSE(CanRead("/h/.ssh/early"));
  EXPECT_FALSE(CanRead("/h/.ssh/same"));
  EXPECT_TRUE(CanRead("/h/.ssh/later"));
}

TEST_F(EvaluatorTest, NothingReopensLockedRuleAndNoLinkReopensAny) {
  Deny("/locked", layer::kBase).set_locked(true);
  Deny("/plain", layer::kBase);
  Grant("/locked", layer::kLiveGrants);
  Grant("/plain", layer::kFlags).set_via_link(true);
  EXPECT_FALSE(CanRead("/locked"));
  EXPECT_FALSE(CanRead("/plain"));
}

TEST_F(EvaluatorTest, PatternDenyHasExceptionsAndIsReopenedByName) {
  Deny("/p", layer::kBase, "**/.env*").add_except("**/.env.example");
  Grant("/p", layer::kWorkdir);
  Grant("/p/sub", layer::kFlags);
  Grant("/p/open/.env", layer::kFlags);
  EXPECT_FALSE(CanRead("/p/sub/.env"));
  EXPECT_TRUE(CanRead("/p/sub/.env.example"));
  EXPECT_TRUE(CanRead("/p/open/.env"));
}

TEST_F(EvaluatorTest, ReadonlyTakesWritingAwayAndReadGrantDoesNot) {
  Grant("/p", layer::kWorkdir);
  Rule(v1::FileRule::DENY, kDenyWrite, "/p/prod", layer::kUser);
  Rule(v1::FileRule::ALLOW, kGrantRead, "/p/src", layer::kFlags);
  const Evaluator evaluator(policy);
  EXPECT_TRUE(evaluator.CanRead("/p/prod/a"));
  EXPECT_FALSE(evaluator.CanWrite("/p/prod/a"));
  EXPECT_TRUE(evaluator.CanWrite("/p/src/a"));
}

}  // namespace
}  // namespace safehouse::test
