#include "cli/changes/helper/git/library.h"

#include <array>

#include "lib/base/strings.h"

namespace safehouse::copy {
namespace {

constexpr size_t kHexIdLength = 40;

git_merge_file_input MergeInput(std::string_view text) {
  git_merge_file_input input{};
  input.version = GIT_MERGE_FILE_INPUT_VERSION;
  input.ptr = text.data();
  input.size = text.size();
  return input;
}

}  // namespace

void StartGitLibrary() {
  [[maybe_unused]] static const int started = [] {
    git_libgit2_init();
    // Neither changes how objects and refs are stored.
    std::array<const char*, 2> extensions{"worktreeconfig", "partialclone"};
    return git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions.data(), extensions.size());
  }();
}

Result<> CheckGit(int code, std::string_view action) {
  if (code >= 0) return {};
  const git_error* error = git_error_last();
  return Fail(Cat("cannot ", action, ": ", error != nullptr ? error->message : "libgit2 failed"));
}

Result<GitPointer<git_repository>> OpenRepository(const std::string& path, unsigned flags) {
  return MakeGit(git_repository_open_ext, git_repository_free, "open the repository", path.c_str(),
                 flags, nullptr);
}

std::string HexOf(const git_oid& id) { return git_oid_tostr_s(&id); }

std::optional<git_oid> ParseObjectId(std::string_view hex) {
  StartGitLibrary();
  git_oid id{};
  if (hex.size() != kHexIdLength || git_oid_fromstrn(&id, hex.data(), hex.size()) != 0) {
    return std::nullopt;
  }
  return id;
}

std::optional<bool> Descends(git_repository* repository, const std::string& commit,
                             const std::string& ancestor) {
  const auto newer = ParseObjectId(commit);
  const auto older = ParseObjectId(ancestor);
  const int answer = newer && older ? git_graph_descendant_of(repository, &*newer, &*older) : -1;
  return answer < 0 ? std::nullopt : std::optional(answer == 1);
}

std::string BlobIdOf(std::string_view content) {
  StartGitLibrary();
  git_oid id{};
  git_odb_hash(&id, content.data(), content.size(), GIT_OBJECT_BLOB);
  return HexOf(id);
}

std::optional<std::string> MergeText(std::string_view base, std::string_view ours,
                                     std::string_view theirs) {
  for (const std::string_view text : {base, ours, theirs}) {
    if (text.find('\0') != std::string_view::npos) return std::nullopt;
  }
  StartGitLibrary();
  const std::array inputs{MergeInput(base), MergeInput(ours), MergeInput(theirs)};
  git_merge_file_result result{};
  std::optional<std::string> merged;
  if (git_merge_file(&result, &inputs[0], &inputs[1], &inputs[2], nullptr) == 0 &&
      result.automergeable != 0) {
    merged = result.len == 0 ? std::string() : std::string(result.ptr, result.len);
  }
  git_merge_file_result_free(&result);
  return merged;
}

}  // namespace safehouse::copy
