#include "cli/changes/helper/git/ignore_rules.h"

#include "lib/base/paths.h"
#include "lib/tree/tree.h"

namespace safehouse::copy {

IgnoreRules::IgnoreRules(const std::string& project) {
  auto repository = OpenRepository(project, 0);
  if (!repository || git_repository_workdir(repository->get()) == nullptr) return;
  const std::string root = NormalizePath(git_repository_workdir(repository->get()));
  if (!IsWithin(project, root)) return;
  repository_ = std::move(*repository);
  prefix_ = RelativeTo(project, root);
  // A home directory under git often ignores `*`, which says nothing about a project in it.
  if (!prefix_.empty() && IsIgnored("", true)) repository_.reset();
}

std::string IgnoreRules::IgnoredRoot(const std::string& path, bool is_directory) {
  if (!repository_ || path.empty()) return "";
  if (is_directory) {
    const auto known = roots_of_directories_.find(path);
    if (known != roots_of_directories_.end()) return known->second;
  }
  std::string root = IgnoredRoot(DirectoryPart(path), true);
  if (root.empty() && IsIgnored(path, is_directory)) root = path;
  if (is_directory) roots_of_directories_[path] = root;
  return root;
}

bool IgnoreRules::IsIgnored(const std::string& path, bool is_directory) {
  const std::string full = Cat(ChildPath(prefix_, path), is_directory ? "/" : "");
  int ignored = 0;
  if (git_ignore_path_is_ignored(&ignored, repository_.get(), full.c_str()) != 0 || ignored == 0) {
    return false;
  }
  const auto index =
      MakeGit(git_repository_index, git_index_free, "read the index", repository_.get());
  if (!index) return false;
  return (is_directory ? git_index_find_prefix(nullptr, index->get(), full.c_str())
                       : git_index_find(nullptr, index->get(), full.c_str())) == GIT_ENOTFOUND;
}

}  // namespace safehouse::copy
