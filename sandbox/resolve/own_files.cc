#include "sandbox/resolve/own_files.h"

#include "lib/base/clock.h"
#include "lib/base/file_times.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

constexpr int64_t kJustWrittenMicros = 1'000'000;

// Without the device, whose number may be another after a restart.
std::string OwnRecordPath(std::string_view state_directory, ino_t inode) {
  return Cat(state_directory, "/projects-v1/own/", inode);
}

std::string OwnRecord(const FileBytes& file) {
  return Cat("safehouse-own 1\n", file.content.size(), " ", StableDigest(file.content), "\n");
}

}  // namespace

std::optional<FileBytes> ReadFileBytes(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  Result<std::string> content = ReadAll(file, 16 * kMebibyte);
  if (!content) return std::nullopt;
  return FileBytes{status.st_ino, status.st_nlink, std::move(*content)};
}

// A record that is cut short matches no file, so it need not be written atomically.
Result<> RememberOwnFile(std::string_view state_directory, const FileBytes& file) {
  const std::string path = OwnRecordPath(state_directory, file.inode);
  // Another session may be reading it, and would find it empty for a moment.
  if (ReadFile(path).value_or("") == OwnRecord(file)) return {};
  TRY(MakeDirectories(std::string(ParentOf(path))));
  const UniqueFd record = TRY(OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC));
  return WriteAll(record.get(), OwnRecord(file));
}

void ForgetOwnFile(std::string_view state_directory, ino_t inode) {
  unlink(OwnRecordPath(state_directory, inode).c_str());
}

std::string PendingMarkPath(std::string_view state_directory, std::string_view host_path) {
  return Cat(state_directory, "/projects-v1/writing-", StableDigest(host_path));
}

bool IsOwnFile(std::string_view state_directory, const std::string& host_path) {
  struct stat status {};
  if (lstat(host_path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  while (std::abs(NowMicros() - ChangeTimeMicros(status)) < kJustWrittenMicros &&
         FileType(PendingMarkPath(state_directory, host_path)) != 0) {
    usleep(1000);
  }
  const Result<std::string> record = ReadFile(OwnRecordPath(state_directory, status.st_ino));
  if (!record) return false;
  const UniqueFd opened(open(host_path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const std::optional<FileBytes> file = ReadFileBytes(opened.get());
  return file && file->inode == status.st_ino && OwnRecord(*file) == *record;
}

}  // namespace safehouse
