#include "tests/e2e/copy/fixture.h"

namespace safehouse::test {
namespace {

class CopyViews : public EverySettingTest {
 protected:
  void SetUp() override {
    EverySettingTest::SetUp();
    world.Setup(kSmallRepository);
    for (const auto& [path, content] : secrets) world.Write(path, content);
  }

  void ExpectSecretsIntact() const {
    for (const auto& [path, content] : secrets) EXPECT_EQ(world.Read(path), content);
  }

  const std::map<std::string, std::string> secrets{
      {".env", "PORT=3000\nSTRIPE_KEY=hunter2\n"},
      {"web/.npmrc", "fund=false\n//registry.example/:_authToken=hunter2\n"}};
};
IN_EVERY_SETTING(CopyViews);

TEST_P(CopyViews, AreSeenInACopyAndNeverComeBack) {
  const std::string work =
      "cat .env web/.npmrc; echo more >> other; git add -A; git commit -qm all";
  for (const char* copy : {"--copy", "--copy=last"}) {
    const ProcessOutput output = world.Confined(work, {copy});
    ASSERT_TRUE(Succeeded(output));
    EXPECT_THAT(output.out, HasSubstr("PORT=3000\nSTRIPE_KEY=redacted"));
    EXPECT_THAT(output.out, HasSubstr("fund=false"));
    EXPECT_THAT(output.out, Not(HasSubstr("hunter2")));
  }
  for (const char* attempt : {"echo > .env", "echo > web/.npmrc", "rm .env"}) {
    EXPECT_TRUE(Refused(world.Confined(attempt, {"--copy=last"}), EACCES)) << attempt;
  }
  EXPECT_THAT(world.Safehouse({"changes", "diff"}).out,
              Not(::testing::AnyOf(HasSubstr(".env"), HasSubstr(".npmrc"))));
  EXPECT_TRUE(Exited(world.Host("grep -rl hunter2 ~/.local/state/safehouse/copies"), 1));
  ASSERT_TRUE(Succeeded(world.Safehouse({"changes", "apply", "--yes"})));
  EXPECT_EQ(world.Setup("git ls-files; cat other"),
            ".gitignore\nnumbers\nother\none\nmore\nmore\n");
  ExpectSecretsIntact();
  ASSERT_TRUE(Succeeded(world.Safehouse({"changes", "undo"})));
  ExpectSecretsIntact();
}

TEST_P(CopyViews, AChangeToTheirPlaceIsAConflictOnceSecretsAreOpen) {
  ASSERT_TRUE(Succeeded(world.Confined("true", {"--copy"})));
  ASSERT_TRUE(Succeeded(world.Confined("echo A=1 >> .env; rm web/.npmrc",
                                       {"--copy=last", "--enable", "project-secrets"})));
  EXPECT_TRUE(Exited(world.Safehouse({"changes", "apply", "--yes"}), 1, "2 conflicts"));
  ExpectSecretsIntact();
}

}  // namespace
}  // namespace safehouse::test
