// The warden remembers a little, for speed. None of it may change what a session gets or what is
// recorded.
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class Shortcuts : public EverySettingTest {};
IN_EVERY_SETTING(Shortcuts);

TEST_P(Shortcuts, AWriteThroughALinkIsRecordedStraightAfterPlainOnes) {
  world.Write("~/shelf/book", "old");
  world.Write("writer.py", R"(import os
def write(path, flags=0):
    try: os.close(os.open(path, os.O_WRONLY | os.O_CREAT | flags))
    except OSError: print("refused", path)
os.symlink(os.path.expanduser("~/shelf"), "link")
os.symlink(os.path.expanduser("~/shelf/book"), "book")
write("plain"); write("book")
os.mkdir("folder"); write("folder/a", os.O_EXCL)
os.rename("folder", "was"); os.rename("link", "folder"); write("folder/b", os.O_EXCL)
write("plain"); write(".safehouse.toml", os.O_EXCL)
)");
  EXPECT_EQ(world.Confined("python3 writer.py", {"--add-dirs-ro", "~/shelf"}).out,
            "refused book\nrefused folder/b\nrefused .safehouse.toml\n");
  for (const char* target : {"~/shelf/book", "~/shelf/b", ".safehouse.toml"}) {
    EXPECT_FALSE(FindDenial(world, "write", target).is_null()) << target;
  }
}

TEST_P(Shortcuts, OpeningAFileGivesWhatTheHostHasJustWritten) {
  world.Write("~/.gitconfig", "");
  world.Write("reader.py", R"(import os, sys
for line in sys.stdin:
    with open(os.path.expanduser("~/.gitconfig")) as file:
        print(os.fstat(file.fileno()).st_size, len(file.read()), flush=True)
)");
  EXPECT_EQ(world.Setup(R"(coproc safehouse run -- python3 reader.py
for size in $(seq 200); do
  printf '#' >> ~/.gitconfig; echo >&${COPROC[1]}; read -r seen <&${COPROC[0]}
  [ "$seen" = "$size $size" ] || echo "$size: $seen"
done)"),
            "");
}

}  // namespace
}  // namespace safehouse::test
