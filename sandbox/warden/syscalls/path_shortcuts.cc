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
