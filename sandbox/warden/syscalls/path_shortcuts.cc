#include "sandbox/warden/syscalls/path_shortcuts.h"

#include "lib/base/files.h"
#include "sandbox/guard/git_guard.h"

namespace safehouse {
namespace {

// For this long the host could swap the folder for a link unnoticed, which could cost a record.
constexpr std::chrono::milliseconds kFolderTrust{5};

// Only links make `..` mean something other than it reads.
bool MayLeadUp(const std::string& name) { return name.find("..") != std::string::npos; }

}  // namespace

std::optional<ResolvedPath> PathShortcuts::ResolveWithoutLinks(const std::string& base,
                                                               const std::string& name) const {
  if (MayLeadUp(name)) return std::nullopt;
  ResolvedPath resolved{NormalizePath(name, base), 0, true, {}};
  if (IsWithin(resolved.path, "/proc") || IsWithin(resolved.path, "/dev") ||
      context_.mounts.KindAt(resolved.path) == v1::Mount::PRIVATE) {
    return std::nullopt;
  }
  const UniqueFd file = context_.OpenOnHost(resolved.path);
  if (!file && errno == ENOENT &&
      context_.OpenOnHost(ParentOf(resolved.path), O_PATH | O_DIRECTORY))
    return resolved;
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || S_ISLNK(status.st_mode)) return std::nullopt;
  resolved.type = status.st_mode & S_IFMT;
  return resolved;
}

bool PathShortcuts::EnterFolder(std::string_view folder) {
  const auto now = std::chrono::steady_clock::now();
  if (folder == folder_ && now < trusted_until_) return true;
  ForgetFolder();
  if (context_.mounts.KindAt(folder) != v1::Mount::WRITABLE) return false;
  opened_folder_ = context_.OpenOnHost(folder, O_PATH | O_DIRECTORY);
  if (!opened_folder_) return false;
  folder_ = folder;
  trusted_until_ = now + kFolderTrust;
  return true;
}

bool PathShortcuts::IsPlainWrite(const std::string& base, const std::string& name,
                                 bool must_be_new) {
  if (MayLeadUp(name)) return false;
  const std::string path = NormalizePath(name, base);
  const auto is_plain = [&](const Evaluator& evaluator) {
    return evaluator.IsPlainlyWritable(path);
  };
  return EnterFolder(ParentOf(path)) && context_.session.WithEvaluator(is_plain) &&
         ClassifyGitFile(context_.session.policy(), path) == GitFile::kOther &&
         (must_be_new || FileType(std::string(BaseName(path)), opened_folder_.get()) != S_IFLNK);
}

}  // namespace safehouse
