#include "lib/base/paths.h"
#include "sandbox/resolve/git_layout.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// The input is the project's `.git` file, which a session may write; "@" stands for the folder
// above. Another checkout's git directories never become the project's.
FUZZ_CHECK(GitPointer) {
  if (!fuzz::StaysNearby(bytes)) return;
  static const std::string top = [] {
    std::string made = JoinPath(fuzz::ScratchFolder(), "a/b");
    for (const char* name : {"own", "other"}) {
      const std::string git = Cat("a/b/", name, "/.git/");
      const std::string checkout = JoinPath(made, name == std::string_view("own") ? "p" : "q");
      for (const char* file : {"HEAD", "objects", "modules/m/objects"}) {
        fuzz::WriteScratch(git + file, "");
      }
      fuzz::WriteScratch(git + "worktrees/w/gitdir", checkout + "/.git\n");
      fuzz::WriteScratch(git + "modules/m/config", "[core]\nworktree=" + checkout);
    }
    return made;
  }();
  fuzz::WriteScratch("a/b/p/.git", Join(Split(bytes.substr(0, 200), '@'), top));
  const std::string common = FindGitLayout(JoinPath(top, "p")).common_directory;
  REQUIRE(common.empty() || common == top + "/own/.git" || common == top + "/own/.git/modules/m");
}

}  // namespace
}  // namespace safehouse
