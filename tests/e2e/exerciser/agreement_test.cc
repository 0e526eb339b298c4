// What the warden serves through FUSE behaves as a native directory does.
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class ServedFiles : public WorldTest {
 protected:
  void SetUp() override {
    const std::string why = WhyUnavailable(Setting::kUserWithFuse);
    if (!why.empty()) GTEST_SKIP() << why;
  }

  void ExpectAgreement(const std::string& arguments) {
    for (const std::string& program : {BuildPath("tests/e2e/exerciser/exercise-files"),
                                       SourcePath("tests/e2e/exerciser/compare")}) {
      world.Write(world.prefix + "/bin" + program.substr(program.rfind('/')),
                  Must(ReadFile(program, 256 * kMebibyte)), 0755);
    }
    const ProcessOutput output = world.Host("compare " + arguments);
    ASSERT_TRUE(Succeeded(output));
    EXPECT_THAT(output.out, HasSubstr("results agree"));
  }
};

// These two compare link counts, and undo saves a deleted file by linking it.
TEST_F(ServedFiles, AnExactProjectAgreesWithANativeDirectory) {
  ExpectAgreement("1 10000 \"$PWD\" --exact --no-undo");
}

TEST_F(ServedFiles, AGrantedHomeAgreesWithANativeDirectory) {
  ExpectAgreement("2 10000 ~ --add-dirs ~ --no-undo");
}

TEST_F(ServedFiles, AReaderThatGoesOnToWriteKeepsItsLocks) {
  world.Write("data", std::string(100, 'x'));
  world.Write("locks.py", R"(
from fcntl import lockf, LOCK_EX, LOCK_NB, LOCK_SH
import os
reader, writer = open("data"), open("data", "r+")
lockf(reader, LOCK_SH, 10, 0)
lockf(writer, LOCK_EX, 10, 20)
if os.fork() == 0:
    for start in 9, 10, 20:
        try:
            lockf(writer, LOCK_EX | LOCK_NB, 1, start)
            print("free")
        except BlockingIOError:
            print("held")
else:
    os.wait()
)");
  EXPECT_EQ(world.Host("python3 locks.py").out, "held\nfree\nheld\n");
  const ProcessOutput served = world.Confined("python3 locks.py", {"--exact"});
  EXPECT_EQ(served.out, "held\nfree\nheld\n") << served;
}

TEST_F(ServedFiles, OnlyWhatTheSessionRemovedCanBeReopenedForWriting) {
  world.Write("~/data/mine", "old");
  world.Write("~/data/shown", "old");
  world.Write("~/policy.toml", "[files]\nread = [\"~/data/shown\"]\nwrite = [\"~/data/mine\"]\n");
  world.Setup("git init -q; ln .git/config ~/config; ln ~/data/mine ~/data/shown ~");
  const std::string config = world.Read("~/config");
  const ProcessOutput output = world.Confined(
      "for file in ~/data/mine ~/data/shown .git/config; do "
      "exec 3<$file; rm -f $file; echo new >/proc/self/fd/3; done",
      {"--exact", "--policy", world.Path("~/policy.toml")});
  EXPECT_TRUE(Refused(output, EACCES));
  EXPECT_EQ(world.Read("~/mine"), "new\n") << output;
  EXPECT_EQ(world.Read("~/shown"), "old");
  EXPECT_EQ(world.Read("~/config"), config);
}

}  // namespace
}  // namespace safehouse::test
