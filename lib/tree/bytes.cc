#include "lib/tree/bytes.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include "lib/base/files.h"
#include "lib/tree/system.h"

namespace safehouse {
namespace {

constexpr size_t kChunkSize = size_t{96} << 10;

Result<> CopyRange(int source, int destination, off_t start, off_t end) {
  while (start < end) {
    const auto offset = static_cast<uint64_t>(start);
    const std::string chunk =
        TRY(ReadAt(source, offset, std::min(kChunkSize, static_cast<size_t>(end - start))));
    if (chunk.empty()) break;
    TRY(WriteAt(destination, offset, chunk));
    start += std::ssize(chunk);
  }
  return {};
}

}  // namespace

int64_t ToNanos(const timespec& time) {
  constexpr int64_t kLimit = INT64_MAX / kNanosPerSecond - 1;
  return std::clamp<int64_t>(time.tv_sec, -kLimit, kLimit) * kNanosPerSecond + time.tv_nsec;
}

Result<struct stat> StatusOf(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0) return FailWithErrno("cannot examine a file");
  return status;
}

Result<UniqueFd> CreateFile(int directory, const std::string& name) {
  UniqueFd file(openat(directory, name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return FailWithErrno("cannot create a file");
  return file;
}

Result<std::string> ReadAt(int fd, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  size_t filled = 0;
  while (filled < size) {
    const ssize_t count = RetryOnInterrupt([&] {
      return pread(fd, bytes.data() + filled, size - filled, static_cast<off_t>(offset + filled));
    });
    if (count < 0) return FailWithErrno("cannot read");
    if (count == 0) break;
    filled += static_cast<size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

Result<> WriteAt(int fd, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = RetryOnInterrupt(
        [&] { return pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    if (count < 0) return FailWithErrno("cannot write");
    bytes.remove_prefix(static_cast<size_t>(count));
    offset += static_cast<uint64_t>(count);
  }
  return {};
}

Result<> CopyBytes(int source, int destination) {
  const struct stat status = TRY(StatusOf(source));
  if (status.st_blocks * 512 >= status.st_size) {
    return CopyRange(source, destination, 0, status.st_size);
  }
  for (off_t position = 0; position < status.st_size;) {
    const off_t data = lseek(source, position, SEEK_DATA);
    if (data < 0 && errno == ENXIO) break;
    const off_t hole = data < 0 ? -1 : lseek(source, data, SEEK_HOLE);
    const off_t end = hole <= position ? status.st_size : hole;
    TRY(CopyRange(source, destination, std::max(data, position), end));
    position = end;
  }
  if (ftruncate(destination, status.st_size) != 0) return FailWithErrno("cannot write");
  return {};
}

Result<bool> HaveSameBytes(int first, int second) {
  for (uint64_t offset = 0;; offset += kChunkSize) {
    const std::string chunk = TRY(ReadAt(first, offset, kChunkSize));
    if (chunk != TRY(ReadAt(second, offset, kChunkSize))) return false;
    if (chunk.size() < kChunkSize) return true;
  }
}

Result<> SetModeAndTime(int fd, mode_t mode, int64_t modified_nanos) {
  const int64_t fraction = (modified_nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {(modified_nanos - fraction) / kNanosPerSecond, fraction}}};
  if (futimens(fd, times.data()) != 0 || fchmod(fd, mode & 0777) != 0) {
    return FailWithErrno("cannot set a file's mode and time");
  }
  return {};
}

int RenameIfFree(int from_directory, const char* from, int to_directory, const char* to) {
  if (FileType(to, to_directory) == 0) return renameat(from_directory, from, to_directory, to);
  errno = EEXIST;
  return -1;
}

}  // namespace safehouse
