#include "lib/base/git_formats.h"

#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(GitBatch) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const size_t before = rest.size();
    const auto blob = TakeGitBlob(rest);
    REQUIRE(rest.size() + blob.value_or("").size() < before);
  }
  // No content passes for the answer after it.
  const std::string output = Cat("0 blob ", bytes.size(), "\n", bytes, "\n0 blob 1\nx\n");
  std::string_view rest = output;
  REQUIRE(TakeGitBlob(rest) == bytes);
  REQUIRE(TakeGitBlob(rest) == "x" && rest.empty());
}

FUZZ_CHECK(GitPointerText) {
  const std::string_view path = GitPointerIn(bytes);
  REQUIRE(path.empty() || (bytes.starts_with(Cat("gitdir: ", path)) && !Contains(path, '\0')));
}

FUZZ_CHECK(GitTree) {
  ParseGitTree(bytes);
  // No name passes for another entry, or for another kind.
  if (Contains(bytes, '\0')) return;
  const std::vector<GitTreeEntry> entries = ParseGitTree(Cat("120000 blob 0  1\t", bytes, '\0'));
  REQUIRE(entries.size() == 1 && entries[0].path == bytes && !entries[0].is_plain_file);
}

}  // namespace
}  // namespace safehouse
