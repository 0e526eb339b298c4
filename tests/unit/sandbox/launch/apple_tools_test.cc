#include "sandbox/launch/apple_tools.h"

#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

class AppleTools : public ::testing::Test {
 protected:
  AppleTools() {
    PutFile(system_mktemp, "#!/bin/sh\nprintf '<%s>' \"$@\"", 0755);
    Must(MakeDirectories(environment["TMPDIR"]));
  }

  // The arguments that reach the system's mktemp.
  std::string Mktemp(const std::string& arguments) const {
    return Must(CaptureProcess({.arguments = {"/bin/sh", "-c", "mktemp " + arguments},
                                .environment = environment}))
        .out;
  }

  ScratchDirectory scratch;
  std::string system_mktemp = scratch / "it's bin/mktemp";
  Environment environment{{"PATH", scratch / "it's bin"}, {"TMPDIR", scratch / "own tmp"}};
};

TEST_F(AppleTools, MktempIsToldOfTmpdirUnlessATemplateNamesThePlace) {
  Must(ProvideMktemp(system_mktemp, scratch / "info/bin", environment));
  const std::string told = Cat("<-p><", environment["TMPDIR"], ">");
  EXPECT_EQ(Mktemp(""), told);
  EXPECT_EQ(Mktemp("-d"), told + "<-d>");
  EXPECT_EQ(Mktemp("--directory"), told + "<--directory>");
  EXPECT_EQ(Mktemp("-t 'a b'"), told + "<-t><a b>");
  EXPECT_EQ(Mktemp("-dt name"), told + "<-dt><name>");
  EXPECT_EQ(Mktemp("-d -tname"), told + "<-d><-tname>");
  EXPECT_EQ(Mktemp("-d here.XXXXXX"), "<-d><here.XXXXXX>");
  EXPECT_EQ(Mktemp("-p there"), "<-p><there>");
}

TEST_F(AppleTools, AnotherMktempOnPathIsLeftAlone) {
  PutFile(scratch / "gnu/mktemp", "", 0755);
  environment["PATH"].insert(0, scratch / "gnu:");
  const Environment before = environment;
  Must(ProvideMktemp(system_mktemp, scratch / "info/bin", environment));
  EXPECT_EQ(environment, before);
}

TEST_F(AppleTools, TheSessionGetsItsOwnXcrunCache) {
  ProvideXcrunCache(scratch / "T/xcrun_db", environment);
  EXPECT_EQ(environment["xcrun_db"], scratch / "own tmp/xcrun_db");
  EXPECT_EQ(FileType(environment["xcrun_db"]), 0U);

  PutFile(scratch / "T/xcrun_db", "where git is");
  ProvideXcrunCache(scratch / "T/xcrun_db", environment);
  EXPECT_EQ(Must(ReadFile(environment["xcrun_db"])), "where git is");
  PutFile(environment["xcrun_db"], "planted");
  EXPECT_EQ(Must(ReadFile(scratch / "T/xcrun_db")), "where git is");
}

TEST_F(AppleTools, TheDeveloperFolderIsTheChosenOneThenXcodeThenTheCommandLineTools) {
  const std::string root = Must(RealPath(scratch.path()));
  EXPECT_EQ(FindDeveloperFolder(root), std::nullopt);
  const std::string beta = root + "/Applications/Xcode-beta.app/Contents/Developer";
  Must(MakeDirectories(root + "/var/db"));
  ASSERT_EQ(symlink(beta.c_str(), (root + "/var/db/xcode_select_link").c_str()), 0);
  for (const std::string& installed : {root + "/Library/Developer/CommandLineTools",
                                       root + "/Applications/Xcode.app/Contents/Developer", beta}) {
    PutFile(installed + "/usr/bin/git", "", 0755);
    EXPECT_EQ(FindDeveloperFolder(root), installed);
  }
}

}  // namespace
}  // namespace safehouse::test
