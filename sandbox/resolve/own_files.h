#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// Files with a secret's name or content that a session wrote, and that are thus no secret from it.
// Each is on record by its inode and a digest of its bytes. So it may be moved, and any change that
// the warden has not vouched for makes it a secret again.
namespace safehouse {

struct FileBytes {
  ino_t inode = 0;
  nlink_t links = 0;
  std::string content;
};

// Of a regular file of at most 16 MiB. Takes an open descriptor, or -1.
std::optional<FileBytes> ReadFileBytes(int file);

Result<> RememberOwnFile(std::string_view state_directory, const FileBytes& file);
void ForgetOwnFile(std::string_view state_directory, ino_t inode);

// An empty file that is there while a warden may be about to put `host_path` on record.
std::string PendingMarkPath(std::string_view state_directory, std::string_view host_path);

// Reads the file only if its inode is on record. If it has only just been written, this gives that
// session's warden a moment to say so.
bool IsOwnFile(std::string_view state_directory, const std::string& host_path);

}  // namespace safehouse
