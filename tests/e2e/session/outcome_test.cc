// The assertions that the other tests rely on accept only what they name.
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

using Assertions = WorldTest;

TEST_F(Assertions, RefusedNeedsAFailureWithTheNamedErrno) {
  world.Write("~/closed", "secret");
  const ProcessOutput closed = world.Confined("cat ~/closed");
  EXPECT_TRUE(Refused(closed, kDeniedErrno));
  EXPECT_TRUE(Refused(closed, {EROFS, kDeniedErrno}));
  EXPECT_FALSE(Refused(closed, EROFS));
  EXPECT_TRUE(Refused({1, "", "open: permission denied"}, EACCES));
  for (const char* script : {"true", "false", "cta ~/closed", "cat misspelt", "cat ~/closed; true",
                             "cat ~/closed; exit 125", "cat ~/closed; no-such-command"}) {
    EXPECT_FALSE(Refused(world.Confined(script), kDeniedErrno)) << script;
    EXPECT_TRUE(Exited(world.Confined(IsRefused(script, kDeniedErrno)), 1)) << script;
  }
  EXPECT_TRUE(Succeeded(world.Confined(IsRefused("cat ~/closed", kDeniedErrno))));
  EXPECT_FALSE(Refused(world.Confined("./no-such-command"), ENOENT));
}

TEST_F(Assertions, ExitedNeedsTheStatusAndTheMessage) {
  const ProcessOutput output = world.Host("echo why >&2; exit 3");
  EXPECT_TRUE(Exited(output, 3, "why"));
  EXPECT_FALSE(Exited(output, 4, "why"));
  EXPECT_FALSE(Exited(output, 3, "other"));
}

TEST_F(Assertions, RefusedOnRecordNeedsAFailureAndItsRecord) {
  if (kIsDarwin) GTEST_SKIP() << "the system log that denials come from is lossy";
  world.Write("~/closed", "secret");
  const ProcessOutput silent = world.Confined("cat ~/closed 2>/dev/null");
  EXPECT_TRUE(RefusedOnRecord(world, silent, "read", world.Path("~/closed")));
  EXPECT_FALSE(RefusedOnRecord(world, {}, "read", world.Path("~/closed")));
}

}  // namespace
}  // namespace safehouse::test
