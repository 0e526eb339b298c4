#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class Umask : public WorldTest {
 protected:
  void SetUp() override { world.environment["STATE"] = world.state; }

  // The overlay's own work folder is the kernel's, which closes it on purpose.
  std::string ClosedToOwner() {
    return world.Setup(
        "find ~/.local \"$STATE\" -type d -name work -prune -o ! -type l "
        "\\( ! -perm -u+rw -o -type d ! -perm -u+x \\) -print 2>/dev/null || true");
  }
};

TEST_F(Umask, AFirstLaunchWorksAndItsCommandKeepsTheUmask) {
  for (const char* mask : {"0277", "0777"}) {
    world.Setup("safehouse daemon stop; rm -rf \"$STATE\" ~/.local");
    const std::string run = Cat("umask ", mask, "; safehouse run -- bash -c ");
    EXPECT_EQ(world.Setup(run + "'echo >\"${TMPDIR:-/tmp}/made$$\" && umask'"), Cat(mask, "\n"));
    EXPECT_TRUE(Refused(world.Host(run + "'echo >~/refused'"), kDeniedErrno));
    EXPECT_EQ(world.Query({"sessions"}).size(), 2);
    if (!kIsDarwin) {  // whose log may drop a denial
      EXPECT_THAT(world.Safehouse({"denials"}).out, HasSubstr("refused"));
    }
    EXPECT_EQ(ClosedToOwner(), "") << mask;
  }
}

TEST_F(Umask, OtherCommandsAndHelpersWorkOnFirstUse) {
  world.Write("file", "before\n");
  world.Write("~/notes", "");
  for (const char* command : {"daemon start", "allow read ~/notes --save user",
                              "run --copy -- sh -c 'echo after >file'", "changes apply --yes"}) {
    EXPECT_TRUE(Succeeded(world.Host(Cat("umask 277; safehouse ", command)))) << command;
  }
  EXPECT_EQ(world.Read("file"), "after\n");
  EXPECT_EQ(ClosedToOwner(), "");
}

}  // namespace
}  // namespace safehouse::test
