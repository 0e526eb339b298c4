#include "lib/base/files.h"

#include <dirent.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "lib/base/paths.h"
#include "lib/base/random.h"

namespace safehouse {
namespace {

Result<> RemoveEntry(int parent, const std::string& name) {
  const mode_t type = FileType(name, parent);
  if (type == S_IFDIR) {
    // If this fails and it matters, so does the next step.
    [[maybe_unused]] const int opened_up =
        fchmodat(parent, name.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
    const UniqueFd directory(
        openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!directory) return FailWithErrno("cannot open", name);
    const auto entries = TRY(ListDirectory(UniqueFd(fcntl(directory.get(), F_DUPFD_CLOEXEC, 0))));
    for (const DirectoryEntry& entry : entries) TRY(RemoveEntry(directory.get(), entry.name));
  }
  if (unlinkat(parent, name.c_str(), type == S_IFDIR ? AT_REMOVEDIR : 0) != 0 && errno != ENOENT) {
    return FailWithErrno("cannot remove", name);
  }
  return {};
}

Result<> WriteDurably(const std::string& path, std::string_view bytes, mode_t mode) {
  const UniqueFd file = TRY(OpenFile(path, O_WRONLY | O_CREAT | O_EXCL));
  TRY(WriteAll(file.get(), bytes));
  if (fchmod(file.get(), mode) != 0 || fsync(file.get()) != 0) {
    return FailWithErrno("cannot write", path);
  }
  return {};
}

}  // namespace

Result<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode) {
  UniqueFd fd(RetryOnInterrupt([&] { return open(path.c_str(), flags | O_CLOEXEC, mode); }));
  if (!fd) return FailWithErrno("cannot open", path);
  return fd;
}

Result<std::string> ReadAll(int fd, size_t limit) {
  std::string content;
  std::array<char, 16384> buffer;
  for (;;) {
    const ssize_t count = RetryOnInterrupt([&] { return read(fd, buffer.data(), buffer.size()); });
    if (count < 0) return FailWithErrno("cannot read");
    if (count == 0) return content;
    content.append(buffer.data(), static_cast<size_t>(count));
    if (content.size() > limit) {
      return Failure(Error{Cat("it is larger than the limit of ", limit, " bytes"), "", EFBIG});
    }
  }
}

Result<std::string> ReadFile(const std::string& path, size_t limit) {
  const UniqueFd file = TRY(OpenFile(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return FailWithErrno("cannot read", path);
  if (!S_ISREG(status.st_mode)) return Fail(Cat(path, " is not a regular file"));
  return Explained(ReadAll(file.get(), limit), path);
}

Result<std::optional<std::string>> ReadFileIfPresent(const std::string& path, size_t limit) {
  Result<std::string> content = ReadFile(path, limit);
  if (content) return std::optional(std::move(*content));
  const int code = content.error().system_code;
  if (code == ENOENT || code == ENOTDIR) return std::optional<std::string>();
  return Failure(content.error());
}

Result<> ReadInPieces(int fd, const std::function<bool(std::string_view)>& take) {
  std::string buffer(kMebibyte / 4, '\0');
  for (;;) {
    const ssize_t count = RetryOnInterrupt([&] { return read(fd, buffer.data(), buffer.size()); });
    if (count < 0) return FailWithErrno("cannot read");
    if (count == 0 || !take({buffer.data(), static_cast<size_t>(count)})) return {};
  }
}

Result<> CopyStream(int from, int to) {
  Result<> written;
  TRY(ReadInPieces(
      from, [&](std::string_view bytes) { return (written = WriteAll(to, bytes)).has_value(); }));
  return written;
}

Result<> WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = RetryOnInterrupt([&] { return write(fd, bytes.data(), bytes.size()); });
    if (count < 0) return FailWithErrno("cannot write");
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return {};
}

Result<> WriteFileAtomically(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string temporary = Cat(path, ".", RandomHex(4), ".tmp");
  Result<> written = WriteDurably(temporary, bytes, mode);
  if (written && rename(temporary.c_str(), path.c_str()) != 0) written = FailWithErrno("rename");
  if (written) return {};
  unlink(temporary.c_str());
  return FailWithCode(written.error().system_code, Cat("cannot write ", path));
}

Result<> MakeDirectories(const std::string& path, mode_t mode) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) return {};
    return FailWithCode(ENOTDIR, Cat("cannot use ", path));
  }
  if (errno == ENOENT && path.find('/', 1) != std::string::npos) {
    TRY(MakeDirectories(std::string(ParentOf(path)), mode));
  }
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST) {
    return FailWithErrno("cannot create", path);
  }
  return {};
}

Result<> RemoveTree(const std::string& path) { return RemoveEntry(AT_FDCWD, path); }

Result<std::vector<DirectoryEntry>> ListDirectory(UniqueFd directory) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(directory.get()), closedir);
  if (!stream) return FailWithErrno("cannot list a directory");
  const int fd = directory.Release();
  std::vector<DirectoryEntry> entries;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    const mode_t type = entry->d_type == DT_UNKNOWN ? FileType(entry->d_name, fd)
                                                    : static_cast<mode_t>(DTTOIF(entry->d_type));
    entries.push_back({std::string(name), type, entry->d_ino});
  }
  if (errno != 0) return FailWithErrno("cannot list a directory");
  return entries;
}

Result<std::vector<DirectoryEntry>> ListDirectory(const std::string& path) {
  UniqueFd directory = TRY(OpenFile(path, O_RDONLY | O_DIRECTORY));
  return ListDirectory(std::move(directory));
}

mode_t FileType(const std::string& path, int directory) {
  struct stat status {};
  if (fstatat(directory, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return 0;
  return status.st_mode & S_IFMT;
}

std::optional<std::string> ReadLink(const std::string& path, int directory) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t length = readlinkat(directory, path.c_str(), buffer.data(), buffer.size());
  if (length < 0) return std::nullopt;
  return std::string(buffer.data(), static_cast<size_t>(length));
}

Result<std::string> RealPath(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  if (realpath(path.c_str(), buffer.data()) == nullptr) return FailWithErrno("cannot find", path);
  return std::string(buffer.data());
}

}  // namespace safehouse
