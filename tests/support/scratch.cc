#include "tests/support/scratch.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/random.h"
#include "tests/support/expect.h"

namespace safehouse::test {

ScratchDirectory::ScratchDirectory() : path_(Cat(Must(RealPath("/tmp")), "/sht-", RandomHex(5))) {
  Must(MakeDirectories(path_, 0755));
}

ScratchDirectory::~ScratchDirectory() { (void)RemoveTree(path_); }

std::string ScratchDirectory::operator/(std::string_view relative) const {
  return JoinPath(path_, relative);
}

void PutFile(const std::string& path, std::string_view content, mode_t mode) {
  Must(MakeDirectories(std::string(ParentOf(path)), 0755));
  const UniqueFd file = Must(OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  Must(WriteAll(file.get(), content));
}

std::string SourcePath(std::string_view relative) {
  return JoinPath(SAFEHOUSE_SOURCE_DIR, relative);
}

std::string BuildPath(std::string_view relative) { return JoinPath(SAFEHOUSE_BUILD_DIR, relative); }

}  // namespace safehouse::test
