#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// File operations that Linux and macOS spell differently.
namespace safehouse {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

int64_t ModifiedNanos(const struct stat& status);
int64_t ChangedNanos(const struct stat& status);

// Creates `name` with the content of `source`, sharing its blocks where the file system can.
// Returns it open for reading.
Result<UniqueFd> DuplicateFile(int source, int directory, const std::string& name);

// As renameat, but fails with EEXIST rather than replace anything.
int RenameExclusively(int from_directory, const char* from, int to_directory, const char* to);

// True if this directory of an overlay's upper layer hides the one below it.
Result<bool> IsOpaque(int directory);

// Opens a directory under `root` in one call, through no link. Nothing if that cannot be done, for
// whatever reason.
UniqueFd OpenDirectoryAtOnce(int root, std::string_view path);

// True if anybody has `file` open for writing. Only Linux can tell, on file systems with leases.
bool IsOpenForWriting(int file, bool keeps_writers_out = false);

// Flushes the whole file system that holds `fd`.
void SyncFileSystem(int fd);

}  // namespace safehouse
