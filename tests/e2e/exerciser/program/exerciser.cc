#include "tests/e2e/exerciser/program/exerciser.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <cstdio>
#include <cstring>

#include "lib/base/files.h"
#include "tests/e2e/exerciser/program/observations.h"

namespace safehouse::exerciser {
namespace {

// Safehouse closes a folder that it cannot list, and the kernel checks no FIFO's mode in FUSE.
bool MustStayOpen(int at, const char* path) {
  struct stat status {};
  return fstatat(at, path, &status, AT_EMPTY_PATH) == 0 && !S_ISREG(status.st_mode);
}

}  // namespace

UniqueFd& Exerciser::Slot() {
  const size_t slot = Below(slots_.size());
  line_ += Cat(" fd", slot);
  return slots_[slot];
}

std::string Exerciser::Name() {
  if (Below(200) == 0) return std::string(255 + Below(2), 'n');
  return std::array{"a", "b", "c", "d", "e \xff\n"}[Below(Below(8) == 0 ? 5 : 4)];
}

// No ".." and no absolute path, here or in a link, so nothing leads out of the directory.
Exerciser::Place Exerciser::AnyPlace() {
  Place place{.directory = Below(8) == 0 ? Slot().get() : AT_FDCWD, .path = Name()};
  while (Below(4) == 0) place.path += "/" + Name();
  if (Below(40) == 0) place.path += "/";
  Noted(place.path.substr(0, place.path.find('\n')).substr(0, 20));
  return place;
}

// Around the edges of pages and of FUSE's largest request.
long Exerciser::Extent() {
  const std::array<size_t, 8> near{1, 1, 100, 4096, 4096, 8192, 20000, 131072};
  return Noted(static_cast<long>(Below(100) == 0 ? 1100000 : near[Below(8)] + Below(3) - 1));
}

mode_t Exerciser::Mode(bool open_to_owner) {
  return OneOf<mode_t>({0644, 0644, 0755, 0600, 01777, 0666, 0444, 0200, 0}) |
         (open_to_owner ? 0700 : 0);
}

std::array<timespec, 2> Exerciser::Times() {
  const timespec given{Noted(static_cast<long>(Below(1'000'000))), 123456789};
  return {given, {given.tv_sec, OneOf<long>({7, 999999999, UTIME_NOW, UTIME_OMIT})}};
}

std::string Exerciser::Bytes(size_t size) {
  std::string bytes(size, '\0');
  const uint64_t start = random_();
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>((start + i) % 251 + 1);
  return bytes;
}

// True for the call that this step's ticket falls on. The weights of a group add up to 100.
bool Exerciser::Is(std::string_view call, size_t weight) {
  if (ticket_ < weight) line_ = call;
  return std::exchange(ticket_, ticket_ - weight) < weight;
}

std::string Exerciser::Step() {
  ticket_ = Below(100);
  const size_t kind = Below(100);
  const std::string result = kind < 2    ? InReadOnlyFolder()
                             : kind < 50 ? OnNames()
                                         : OnDescriptors();
  return Cat(line_, " -> ", result);
}

// Where a call is wrong in two ways, POSIX lets it fail with either.
std::string Exerciser::InReadOnlyFolder() {
  chmod(".", 0555);
  const std::string result = OnNames();
  chmod(".", 0755);
  line_ += " in a read-only folder";
  return result.starts_with('E') ? "an error" : result;
}

void Exerciser::CloseAll(ino_t inode) {
  for (UniqueFd& slot : slots_) {
    struct stat status {};
    if (fstat(slot.get(), &status) == 0 && status.st_ino == inode) slot.Reset();
  }
}

std::string Exerciser::Open() {
  const Place at = AnyPlace();
  int flags = O_NONBLOCK | OneOf({O_RDONLY, O_WRONLY, O_RDWR, O_RDWR});
  flags |= OneOf({0, 0, O_CREAT, O_CREAT, O_CREAT | O_EXCL});
  flags |= OneOf({0, 0, 0, O_APPEND, O_TRUNC, O_NOFOLLOW});
  UniqueFd file(openat(at.directory, at.path.c_str(), flags, Mode(false)));
  if (!file) return Outcome(-1);
  struct stat status {};
  fstat(file.get(), &status);
  // The kernel caches each name of a file apart, so only one is open at a time.
  if (S_ISREG(status.st_mode) && status.st_nlink > 1) CloseAll(status.st_ino);
  if (!S_ISFIFO(status.st_mode)) Slot() = std::move(file);
  return Describe(status);
}

std::string Exerciser::OnNames() {
  if (Is("open", 28)) return Open();
  const auto with = [this](auto call) {
    const Place at = AnyPlace();
    return call(at.directory, at.path.c_str());
  };
  using Path = const char*;
  if (Is("stat", 12)) {
    return with([&](int at, Path path) {
      struct stat status {};
      const int result = fstatat(at, path, &status, OneOf({0, AT_SYMLINK_NOFOLLOW}));
      return result == 0 ? Describe(status) : Outcome(result);
    });
  }
  if (Is("list", 6)) {
    return with([&](int at, Path path) {
      UniqueFd directory(openat(at, Below(4) == 0 ? "." : path, O_RDONLY | O_DIRECTORY));
      return directory ? Listing((Slot() = std::move(directory)).get()) : Outcome(-1);
    });
  }
  if (Is("readlink", 2)) {
    return with([&](int at, Path path) {
      const auto target = ReadLink(path, at);
      return target ? Digest(*target) : Outcome(-1);
    });
  }
  const auto simple = [&](auto call) { return Outcome(with(call)); };
  if (Is("mkdir", 7))
    return simple([&](int at, Path path) { return mkdirat(at, path, Mode(true)); });
  if (Is("mkfifo", 1)) return simple([&](int at, Path path) { return mkfifoat(at, path, 0644); });
  if (Is("unlink", 10)) return simple([&](int at, Path path) { return unlinkat(at, path, 0); });
  if (Is("rmdir", 7)) {
    return simple([&](int at, Path path) { return unlinkat(at, path, AT_REMOVEDIR); });
  }
  if (Is("symlink", 2)) {
    return simple([&](int at, Path path) { return symlinkat(Name().c_str(), at, path); });
  }
  if (Is("chmod", 4)) {
    return simple(
        [&](int at, Path path) { return fchmodat(at, path, Mode(MustStayOpen(at, path)), 0); });
  }
  if (Is("access", 2)) {
    return simple([&](int at, Path path) {
      return faccessat(at, path, OneOf({F_OK, R_OK, W_OK, X_OK, R_OK | W_OK}), 0);
    });
  }
  if (Is("utimens", 3)) {
    return simple([&](int at, Path path) {
      return utimensat(at, path, Times().data(), OneOf({0, AT_SYMLINK_NOFOLLOW}));
    });
  }
  if (Is("truncate", 3)) return simple([&](int, Path path) { return truncate(path, Extent()); });
  const bool linking = Is("link", 3);
  if (!linking) line_ = "rename";
  const Place from = AnyPlace();
  return simple([&](int at, Path path) {
    if (linking) return linkat(from.directory, from.path.c_str(), at, path, 0);
    return renameat2(from.directory, from.path.c_str(), at, path,
                     OneOf({0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE}));
  });
}

// A map and the descriptor must each see what the other wrote.
std::string Exerciser::Map(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0) return Outcome(-1);
  const int protection = OneOf({PROT_READ, PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE});
  const size_t size = status.st_size;
  void* map = mmap(nullptr, size, protection, OneOf({MAP_SHARED, MAP_SHARED, MAP_PRIVATE}), fd, 0);
  if (map == MAP_FAILED) return Outcome(-1);
  char* bytes = static_cast<char*>(map);
  std::string seen = Outcome(pwrite(fd, Bytes(1).data(), 1, static_cast<off_t>(Below(size))));
  seen += " " + Digest({bytes, size});
  if ((protection & PROT_WRITE) != 0) {
    const size_t offset = Noted(Below(size));
    const std::string fresh = Bytes(std::min<size_t>(Extent(), size - offset));
    fresh.copy(bytes + offset, fresh.size());
    if (Below(2) == 0) seen += " " + Outcome(msync(map, size, MS_SYNC));
    std::string back(size, '\0');
    seen += " " + Outcome(pread(fd, back.data(), size, 0));
    seen += " " + Digest(back);
  }
  munmap(map, size);
  return seen;
}

std::string Exerciser::Lock(int fd) {
  if (Below(3) == 0) return Outcome(flock(fd, LOCK_NB | OneOf({LOCK_SH, LOCK_EX, LOCK_UN})));
  struct flock range {};
  range.l_type = OneOf<short>({F_RDLCK, F_WRLCK, F_UNLCK});
  range.l_start = OneOf({0, 10, 20});
  range.l_len = OneOf({0, 5, 15});
  if (range.l_type == F_UNLCK || Below(3) != 0) return Outcome(fcntl(fd, F_OFD_SETLK, &range));
  return fcntl(fd, F_OFD_GETLK, &range) != 0 ? Outcome(-1)
         : range.l_type == F_UNLCK           ? "free"
                                             : "held";
}

std::string Exerciser::OnDescriptors() {
  const auto fd = [this] { return Slot().get(); };
  if (Is("write", 22)) {
    const std::string bytes = Bytes(Extent());
    return Outcome(pwrite(fd(), bytes.data(), bytes.size(), Extent()));
  }
  if (Is("read", 20)) {
    std::string bytes(Extent(), '\0');
    const ssize_t count = pread(fd(), bytes.data(), bytes.size(), Below(2) == 0 ? 0 : Extent());
    return count < 0 ? Outcome(count) : Digest(bytes.substr(0, count));
  }
  if (Is("fstat", 10)) {
    struct stat status {};
    return fstat(fd(), &status) == 0 ? Describe(status) : Outcome(-1);
  }
  if (Is("mmap", 9)) return Map(fd());
  if (Is("lock", 9)) return Lock(fd());
  if (Is("ftruncate", 5)) return Outcome(ftruncate(fd(), Extent()));
  if (Is("fallocate", 4)) {
    const int mode = OneOf({0, FALLOC_FL_KEEP_SIZE, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE});
    return Outcome(fallocate(fd(), mode, Extent(), Extent()));
  }
  if (Is("fchmod", 3)) {
    const int file = fd();
    return Outcome(fchmod(file, Mode(MustStayOpen(file, ""))));
  }
  if (Is("fchown", 1)) return Outcome(fchown(fd(), getuid(), getgid()));
  if (Is("futimens", 3)) return Outcome(futimens(fd(), Times().data()));
  if (Is("set-append", 2)) return Outcome(fcntl(fd(), F_SETFL, OneOf({0, O_APPEND})));
  if (Is("fsync", 1)) return Outcome(Below(10) == 0 ? fsync(fd()) : 0);
  if (Is("relist", 3)) {
    const int directory = fd();
    return lseek(directory, 0, SEEK_SET) == 0 ? Listing(directory) : Outcome(-1);
  }
  if (Is("copy", 3)) {
    off_t from = Extent();
    const long size = Extent();
    off_t to = from + size;  // an overlap would go unnoticed between two names of a file
    return Outcome(copy_file_range(fd(), &from, fd(), &to, size, 0));
  }
  if (Is("reopen", 3)) {
    UniqueFd again(open(Cat("/proc/self/fd/", fd()).c_str(), OneOf({O_RDONLY, O_RDWR})));
    return again ? Outcome((Slot() = std::move(again)) ? 0 : 1) : Outcome(-1);
  }
  line_ = "close";
  return Outcome(close(Slot().Release()));
}

}  // namespace safehouse::exerciser
