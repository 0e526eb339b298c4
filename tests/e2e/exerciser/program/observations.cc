#include "tests/e2e/exerciser/program/observations.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "lib/base/files.h"

namespace safehouse::exerciser {
namespace {

// The exerciser sets only times before this. Later ones come from the clock.
constexpr time_t kEarliestClockTime = 1'000'000'000;

}  // namespace

std::string Outcome(long result) { return result < 0 ? strerrorname_np(errno) : Cat(result); }

std::string Digest(std::string_view bytes) {
  return Cat(bytes.size(), " bytes #", std::hash<std::string_view>()(bytes) % 1'000'000'007);
}

std::string Describe(const struct stat& status) {
  std::array<char, 16> mode{};
  std::snprintf(mode.data(), mode.size(), "%o", status.st_mode);
  const timespec time = status.st_mtim;
  return Cat("mode ", mode.data(), " links ", status.st_nlink, " size ",
             S_ISDIR(status.st_mode) ? 0 : status.st_size, " time ",
             time.tv_sec < kEarliestClockTime ? Cat(time.tv_sec, ".", time.tv_nsec) : "recent");
}

std::string Listing(int directory) {
  Strings names;
  // Small, so that a listing takes several calls.
  alignas(dirent64) std::array<char, 320> buffer;
  ssize_t size = 0;
  while ((size = getdents64(directory, buffer.data(), buffer.size())) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      const char* name = &buffer[at + offsetof(dirent64, d_name)];
      struct stat status {};
      const bool agrees =
          name[0] == '.' || (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                             status.st_ino == entry->d_ino);
      names.push_back(Cat(name, ":", int{entry->d_type}, agrees ? "" : ":other-inode"));
      at += entry->d_reclen;
    }
  }
  if (size < 0) return Outcome(size);
  std::sort(names.begin(), names.end());
  return Join(names, " ");
}

void PrintTree(const std::string& path) {
  struct stat status {};
  lstat(path.c_str(), &status);
  std::string content = ReadLink(path).value_or("");
  if (!S_ISLNK(status.st_mode)) chmod(path.c_str(), 0700);
  if (S_ISREG(status.st_mode)) content = Digest(ReadFile(path, 1024 * kMebibyte).value());
  std::printf("%s: %s %s\n", path.c_str(), Describe(status).c_str(), content.c_str());
  if (S_ISDIR(status.st_mode)) {
    std::vector<DirectoryEntry> entries = ListDirectory(path).value();
    std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.name < b.name; });
    for (const DirectoryEntry& entry : entries) PrintTree(Cat(path, "/", entry.name));
  }
  // Its other names have yet to be described.
  if (S_ISREG(status.st_mode)) chmod(path.c_str(), status.st_mode & 07777);
}

}  // namespace safehouse::exerciser
