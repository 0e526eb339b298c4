#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// Portable operations on open files. None uses or keeps a file's position.
namespace safehouse {

// Times beyond what 64 bits of nanoseconds hold are clamped.
int64_t ToNanos(const timespec& time);

Result<struct stat> StatusOf(int fd);

// A new owner-only file, open for reading and writing.
Result<UniqueFd> CreateFile(int directory, const std::string& name);

// Shorter than `size` only at the end of the file.
Result<std::string> ReadAt(int fd, uint64_t offset, size_t size);
Result<> WriteAt(int fd, uint64_t offset, std::string_view bytes);

// Holes stay holes.
Result<> CopyBytes(int source, int destination);
Result<bool> HaveSameBytes(int first, int second);

Result<> SetModeAndTime(int fd, mode_t mode, int64_t modified_nanos);

// RenameExclusively for file systems that cannot do it in one step.
int RenameIfFree(int from_directory, const char* from, int to_directory, const char* to);

}  // namespace safehouse
