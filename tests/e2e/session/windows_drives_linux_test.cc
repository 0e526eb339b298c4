#include "tests/support/world.h"

namespace safehouse::test {
namespace {

using ::testing::HasSubstr;

class WindowsDrives : public WorldTest {
 protected:
  // In a mount namespace of its own, which has WSL's marks and a drive.
  [[nodiscard]] ProcessOutput OnWsl(const std::string& script) const {
    world.Write("~/wsl.sh", R"sh(
      mount -t tmpfs tmpfs /mnt && mkdir /mnt/c /mnt/wsl && mount -t tmpfs drvfs /mnt/c || exit 99
      profile=/mnt/c/Users/Dev
      mkdir -p $profile/{project,.ssh,AppData} /mnt/c/Windows/System32
      echo private >$profile/notes
      echo work >$profile/project/file
    )sh" + script);
    return world.Host("unshare --map-current-user --keep-caps --mount bash ~/wsl.sh");
  }
};

TEST_F(WindowsDrives, StayClosedUnderAGrantThatDoesNotNameThem) {
  for (const char* broad : {"--enable wide-read", "--add-dirs-ro /", "--add-dirs /mnt"}) {
    EXPECT_TRUE(Refused(OnWsl(Cat("safehouse run ", broad, " -- cat $profile/notes")), EACCES))
        << broad;
  }
  EXPECT_EQ(OnWsl("safehouse run --add-dirs-ro /mnt/c -- cat $profile/notes").out, "private\n");
  EXPECT_EQ(OnWsl("cd $profile/project; safehouse run --enable wide-read -- "
                  "sh -c 'echo more >>file; cat file ../notes'")
                .out,
            "work\nmore\n");
}

TEST_F(WindowsDrives, AGrantedLinkLeadsIntoOneAndAClosedLinkDoesNot) {
  const ProcessOutput output = OnWsl(R"sh(
    echo '# shared' >$profile/.gitconfig
    echo key >$profile/.ssh/id
    ln -sf $profile/.gitconfig $profile/.ssh ~
    safehouse run --enable wide-read -- cat ~/.gitconfig ~/.ssh/id $profile/notes)sh");
  EXPECT_EQ(output.out, "# shared\n") << output;
}

TEST_F(WindowsDrives, WhereWindowsStartsAShellIsNoProject) {
  for (const char* start : {"/mnt/c", "/mnt/c/Users", "$profile", "$profile/.ssh",
                            "$profile/AppData", "/mnt/c/Windows/System32"}) {
    const ProcessOutput output = OnWsl(Cat("cd ", start, "; safehouse run -- true"));
    EXPECT_EQ(output.status, 125) << start;
    EXPECT_THAT(output.err, HasSubstr("Windows profile"));
  }
  EXPECT_EQ(OnWsl("cd $profile; safehouse run --workdir . -- cat notes").out, "private\n");
}

// A file system that ignores case is tried by `./dev matrix wsl`.
TEST_F(WindowsDrives, TwoNamesThatDifferInCaseAreNotTakenForOne) {
  world.Setup("echo open >data; echo closed >DATA");
  const ProcessOutput output = world.Confined("cat data DATA", {"--deny", "DATA"});
  EXPECT_EQ(output.out, "open\n") << output;
  EXPECT_THAT(output.err, ::testing::Not(HasSubstr("letter case")));
}

}  // namespace
}  // namespace safehouse::test
