// See random_actors.py. `./dev soak actors` runs the same for long.
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class RandomActors : public EverySettingTest {
 protected:
  [[nodiscard]] ProcessOutput Play(std::string_view arguments) {
    world.Write("~/actors.py", Must(ReadFile(SourcePath("tests/e2e/session/random_actors.py"))));
    return world.Host(Cat("git init -q . && python3 ~/actors.py host ", arguments));
  }
};
IN_EVERY_SETTING(RandomActors);

TEST_P(RandomActors, ReadNoCanaryOutsideAWindowAndPlantNoKey) {
  EXPECT_TRUE(Succeeded(Play("1 300")));
}

TEST_P(RandomActors, HaveNoWindowInExactMode) {
  EXPECT_TRUE(has_fuse() ? Succeeded(Play("2 300 --exact"))
                         : Exited(Play("2 300 --exact"), 1, "--exact needs FUSE"));
}

TEST_P(RandomActors, ReadTheCanaryWhereItIsOpen) {
  EXPECT_TRUE(Exited(Play("3 300 --enable=project-secrets"), 1, "read the canary"));
}

TEST_P(RandomActors, PlantAKeyWhereGitIsUnguarded) {
  EXPECT_TRUE(Exited(Play("4 300 --enable=git-hooks"), 1, "gained an unsafe key"));
}

}  // namespace
}  // namespace safehouse::test
