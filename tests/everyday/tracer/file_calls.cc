#include "tests/everyday/tracer/file_calls.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <array>
#include <climits>
#include <cstddef>

#include "lib/base/files.h"
#include "lib/base/path_resolution.h"
#include "lib/base/strings.h"

namespace safehouse::test {
namespace {

class CallReader {
 public:
  explicit CallReader(pid_t thread) : thread_(thread) {}

  FileCall Read(uint64_t number, std::span<const uint64_t, 6> a) {
    constexpr auto kHere = static_cast<uint64_t>(AT_FDCWD);
    switch (number) {
#ifdef SYS_open
      // Each of the older calls is a newer one that starts in the working directory.
      case SYS_open:
        return As(SYS_openat, {kHere, a[0], a[1]});
      case SYS_creat:
        return As(SYS_openat, {kHere, a[0], O_WRONLY | O_CREAT});
      case SYS_stat:
        return As(SYS_newfstatat, {kHere, a[0]});
      case SYS_lstat:
      case SYS_readlink:
        return As(SYS_readlinkat, {kHere, a[0]});
      case SYS_access:
        return As(SYS_faccessat, {kHere, a[0], a[1]});
      case SYS_mkdir:
        return As(SYS_mkdirat, {kHere, a[0]});
      case SYS_rmdir:
      case SYS_unlink:
        return As(SYS_unlinkat, {kHere, a[0]});
      case SYS_rename:
        return As(SYS_renameat2, {kHere, a[0], kHere, a[1]});
      case SYS_link:
        return As(SYS_linkat, {kHere, a[0], kHere, a[1]});
      case SYS_symlink:
        return As(SYS_symlinkat, {a[0], kHere, a[1]});
      case SYS_chmod:
        return As(SYS_fchmodat, {kHere, a[0]});
#endif
      case SYS_openat:
        Open(a[0], a[1], a[2]);
        break;
      case SYS_openat2:
        Open(a[0], a[1], Peek<uint64_t>(a[2]));
        break;
      case SYS_newfstatat:
        Add("file-read-metadata", Find(a[0], a[1], a[3]));
        break;
      case SYS_statx:
        Add("file-read-metadata", Find(a[0], a[1], a[2]));
        break;
      case SYS_readlinkat:
        Add("file-read-metadata", Find(a[0], a[1], kKeep));
        break;
      case SYS_chdir:
        Add("file-read-metadata", Find(kHere, a[0]));
        break;
      case SYS_faccessat:
      case SYS_faccessat2:
        Access(Find(a[0], a[1]), static_cast<int>(a[2]));
        break;
      case SYS_execve:
        Add("process-exec", Find(kHere, a[0]));
        break;
      case SYS_truncate:
        Add("file-write-data", Find(kHere, a[0]));
        break;
      case SYS_fchmodat:
        Add("file-write-mode", Find(a[0], a[1]));
        break;
      case SYS_utimensat:
        Add("file-write-times", Find(a[0], a[1], a[3]));
        break;
      case SYS_mkdirat:
        Add("file-write-create", Find(a[0], a[1], kKeep), S_IFDIR);
        break;
      case SYS_symlinkat:
        Add("file-write-create", Find(a[1], a[2], kKeep), S_IFLNK);
        break;
      case SYS_unlinkat:
        Add("file-write-unlink", Find(a[0], a[1], kKeep));
        break;
      case SYS_renameat:
      case SYS_renameat2:
        Move("file-write-unlink", a);
        break;
      case SYS_linkat:
        Move("file-link", a);
        break;
      case SYS_bind:
        Socket("network-bind", a[1], a[2]);
        break;
      case SYS_connect:
        Socket("network-outbound", a[1], a[2]);
        break;
      default:
        break;
    }
    return std::move(call_);
  }

 private:
  static constexpr uint64_t kKeep = AT_SYMLINK_NOFOLLOW;

  FileCall As(uint64_t number, const std::array<uint64_t, 6>& arguments) {
    return Read(number, arguments);
  }

  // What lies past the end of the thread's mapping stays zero.
  template <typename T>
  T Peek(uint64_t address) const {
    T value{};
    const iovec ours{&value, sizeof value};
    const iovec theirs{reinterpret_cast<void*>(address), sizeof value};  // NOLINT(*-int-to-ptr)
    process_vm_readv(thread_, &ours, 1, &theirs, 1, 0);
    return value;
  }

  ResolvedPath Find(uint64_t directory, uint64_t address, uint64_t flags = 0) {
    auto name = Peek<std::array<char, PATH_MAX>>(address);
    name.back() = 0;
    return Resolve(static_cast<int>(directory), name.data(), flags);
  }

  ResolvedPath Resolve(int directory, const std::string& name, uint64_t flags) {
    if (name.empty()) return {};
    const std::string handle = directory == AT_FDCWD ? "cwd" : Cat("fd/", directory);
    const auto base = name[0] == '/' ? "/" : ReadLink(Cat("/proc/", thread_, "/", handle));
    // The links in /proc would be the tracer's own.
    if (!base || name.starts_with("/proc/") || name.starts_with("/dev/")) return {};
    const LastLink last = (flags & kKeep) != 0 ? LastLink::kKeep : LastLink::kFollow;
    ResolvedPath found = ResolvePath(name, ProbeHost, last, *base);
    for (const auto& link : found.links) {
      call_.links.push_back({"file-read-metadata", link.path, S_IFLNK});
    }
    return found;
  }

  void Add(const char* operation, const ResolvedPath& found, mode_t new_type = S_IFREG) {
    if (found.path.empty()) return;
    if (call_.touches.empty()) call_.target_exists = found.type != 0;
    call_.touches.push_back({operation, found.path, found.type != 0 ? found.type : new_type});
  }

  void Open(uint64_t directory, uint64_t address, uint64_t flags) {
    const ResolvedPath found = Find(directory, address, (flags & O_NOFOLLOW) != 0 ? kKeep : 0);
    if ((flags & O_PATH) != 0) return Add("file-read-metadata", found);
    if ((flags & O_CREAT) != 0 && found.type == 0) return Add("file-write-create", found);
    if ((flags & O_ACCMODE) != O_WRONLY) Add("file-read-data", found);
    if ((flags & O_ACCMODE) != O_RDONLY) Add("file-write-data", found);
  }

  void Access(const ResolvedPath& found, int mode) {
    if ((mode & R_OK) != 0) Add("file-read-data", found);
    if ((mode & W_OK) != 0) Add("file-write-data", found);
    // X_OK is left out, since the file's own mode answers it.
    if (mode == F_OK) Add("file-read-metadata", found);
  }

  void Move(const char* operation, std::span<const uint64_t, 6> a) {
    const ResolvedPath source = Find(a[0], a[1], kKeep);
    const ResolvedPath destination = Find(a[2], a[3], kKeep);
    Add(operation, source);
    if (destination.type != 0) Add("file-write-unlink", destination);
    Add("file-write-create", destination, source.type);
  }

  void Socket(const char* operation, uint64_t address, uint64_t size) {
    const auto socket = Peek<sockaddr_un>(address);
    const size_t room = std::min(size, sizeof socket) - offsetof(sockaddr_un, sun_path);
    if (size == 0 || socket.sun_family != AF_UNIX) return;
    const std::string name(socket.sun_path, strnlen(socket.sun_path, room));
    Add(operation, Resolve(AT_FDCWD, name, 0), S_IFSOCK);
  }

  pid_t thread_;
  FileCall call_;
};

}  // namespace

FileCall ReadFileCall(pid_t thread, uint64_t number, std::span<const uint64_t, 6> arguments) {
  return CallReader(thread).Read(number, arguments);
}

}  // namespace safehouse::test
