#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

inline constexpr size_t kMebibyte = size_t{1} << 20;

// Always close-on-exec.
Result<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode = 0600);

// Fails with EFBIG past `limit` bytes.
Result<std::string> ReadAll(int fd, size_t limit);

// Regular files only, so that a FIFO or a device in a file's place cannot hang the caller.
Result<std::string> ReadFile(const std::string& path, size_t limit = kMebibyte);

// As ReadFile, but a file that is missing is no error.
Result<std::optional<std::string>> ReadFileIfPresent(const std::string& path,
                                                     size_t limit = kMebibyte);

Result<> WriteAll(int fd, std::string_view bytes);

// Until the end of `fd`, or until `take` returns false.
Result<> ReadInPieces(int fd, const std::function<bool(std::string_view)>& take);
Result<> CopyStream(int from, int to);

// Leaves the old content or the new one, whenever the process or the machine stops. A link at
// `path` is replaced, not followed.
Result<> WriteFileAtomically(const std::string& path, std::string_view bytes, mode_t mode = 0600);

Result<> MakeDirectories(const std::string& path, mode_t mode = 0700);

// Follows no link, and opens up directories that lack owner permissions. Missing is no error.
Result<> RemoveTree(const std::string& path);

struct DirectoryEntry {
  std::string name;
  mode_t type = 0;  // S_IFDIR, S_IFREG, S_IFLNK...
  ino_t inode = 0;
};

// Unsorted, without "." and "..". Takes an open directory, which it closes.
Result<std::vector<DirectoryEntry>> ListDirectory(UniqueFd directory);
Result<std::vector<DirectoryEntry>> ListDirectory(const std::string& path);

// The S_IFMT bits of `path` itself, not of a link's target; 0 if there is none.
mode_t FileType(const std::string& path, int directory = AT_FDCWD);

std::optional<std::string> ReadLink(const std::string& path, int directory = AT_FDCWD);
Result<std::string> RealPath(const std::string& path);

}  // namespace safehouse
