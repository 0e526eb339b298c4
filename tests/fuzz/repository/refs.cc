#include "cli/changes/helper/git/copied_repository.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::copy {
namespace {

// Applying a copy writes its refs to the real repository, by these names.
FUZZ_CHECK(CopiedRefs) {
  for (const char* file : {"copy/packed-refs", "copy/HEAD", "copy/refs/heads/a"}) {
    fuzz::WriteScratch(file, bytes);
  }
  v1::CopyInfo info;
  info.mutable_project()->set_original("/p");
  info.mutable_project()->set_copy(fuzz::ScratchFolder() + "/copy");
  v1::CopyRepository repository;
  repository.set_git_directory("/p");
  repository.set_common_directory("/p");
  const Refs refs = ReadCopiedRefs(info, repository).value();
  for (const auto& [name, value] : refs) {
    REQUIRE(name == "HEAD" || name == kStashRef || name.starts_with("refs/heads/") ||
            name.starts_with("refs/tags/"));
    for (const std::string& text : {name, value}) {
      REQUIRE(text.find("..") == std::string::npos);
      REQUIRE(text.find_first_of(std::string_view("\n\r\0", 3)) == std::string::npos);
    }
  }
  REQUIRE(IsGitPath(Cat(bytes, "/.Git/hooks")));
}

}  // namespace
}  // namespace safehouse::copy
