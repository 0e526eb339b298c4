#include "sandbox/warden/recorder/repository.h"

#include "lib/base/files.h"
#include "lib/base/git_formats.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

constexpr size_t kLongestPointer = 4096;
constexpr size_t kLargestPackedRefs = 4 * kMebibyte;

std::string ReadShortFile(const std::string& path) {
  return ReadFile(path, kLongestPointer).value_or("");
}

// A session can put a link to any file there, so nothing else is taken from one.
std::string ObjectIdIn(std::string_view text) {
  const bool is_id = (text.size() == 40 || text.size() == 64) &&
                     text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return std::string(is_id ? text : "");
}

std::string ObjectIdInFile(const std::string& path) {
  return FileType(path) == S_IFREG ? ObjectIdIn(Trim(ReadShortFile(path))) : "";
}

}  // namespace

void DescribeCheckout(const std::string& workdir, const std::string& common_directory,
                      v1::SessionStarted::Repository& repository) {
  std::string directory = JoinPath(workdir, ".git");
  if (directory != common_directory) {
    directory = NormalizePath(GitPointerIn(ReadShortFile(directory)), workdir);
    if (!IsWithin(directory, common_directory)) return;
  }
  const std::string head = ReadShortFile(JoinPath(directory, "HEAD"));
  const std::string_view branch = GitPointerIn(head, "ref: refs/heads/");
  if (branch.empty()) return repository.set_commit(ObjectIdInFile(JoinPath(directory, "HEAD")));
  if (branch.starts_with('.') || branch.find("..") != std::string_view::npos) return;
  repository.set_branch(std::string(branch));
  repository.set_commit(ObjectIdInFile(Cat(common_directory, "/refs/heads/", branch)));
  if (!repository.commit().empty()) return;
  const std::string packed =
      ReadFile(JoinPath(common_directory, "packed-refs"), kLargestPackedRefs).value_or("");
  if (const size_t end = packed.find(Cat(" refs/heads/", branch, "\n")); end != std::string::npos) {
    const size_t start = packed.rfind('\n', end) + 1;
    repository.set_commit(ObjectIdIn(std::string_view(packed).substr(start, end - start)));
  }
}

}  // namespace safehouse
