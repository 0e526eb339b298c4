#include <fcntl.h>
#include <sys/clonefile.h>

#include <cstdio>

#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse {

int64_t ModifiedNanos(const struct stat& status) { return ToNanos(status.st_mtimespec); }
int64_t ChangedNanos(const struct stat& status) { return ToNanos(status.st_ctimespec); }

Result<UniqueFd> DuplicateFile(int source, int directory, const std::string& name) {
  if (fclonefileat(source, directory, name.c_str(), CLONE_NOOWNERCOPY) == 0) {
    UniqueFd clone(openat(directory, name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    if (!clone) return FailWithErrno("cannot open", name);
    // A clone inherits flags. These would keep it from being moved or removed. The others stay,
    // because a compressed file is empty without its flag.
    constexpr uint32_t kLocks = UF_IMMUTABLE | UF_APPEND | SF_IMMUTABLE | SF_APPEND;
    const uint32_t flags = TRY(StatusOf(clone.get())).st_flags;
    if ((flags & kLocks) != 0 && fchflags(clone.get(), flags & ~kLocks) != 0) {
      return FailWithErrno("cannot unlock", name);
    }
    return clone;
  }
  UniqueFd file = TRY(CreateFile(directory, name));
  TRY(CopyBytes(source, file.get()));
  return file;
}

int RenameExclusively(int from_directory, const char* from, int to_directory, const char* to) {
  const int result = renameatx_np(from_directory, from, to_directory, to, RENAME_EXCL);
  if (result == 0 || errno != ENOTSUP) return result;
  return RenameIfFree(from_directory, from, to_directory, to);
}

Result<bool> IsOpaque(int /*directory*/) { return false; }

UniqueFd OpenDirectoryAtOnce(int /*root*/, std::string_view /*path*/) { return {}; }

bool IsOpenForWriting(int /*file*/, bool /*keeps_writers_out*/) { return false; }

void SyncFileSystem(int fd) {
  sync();
  fcntl(fd, F_FULLFSYNC);
}

}  // namespace safehouse
