#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include <csignal>
#include <cstdio>

#include "lib/base/files.h"
#include "lib/base/open_beneath_linux.h"
#include "lib/ipc/copy_folder.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse {

int64_t ModifiedNanos(const struct stat& status) { return ToNanos(status.st_mtim); }
int64_t ChangedNanos(const struct stat& status) { return ToNanos(status.st_ctim); }

Result<UniqueFd> DuplicateFile(int source, int directory, const std::string& name) {
  UniqueFd file = TRY(CreateFile(directory, name));
  if (ioctl(file.get(), FICLONE, source) != 0) TRY(CopyBytes(source, file.get()));
  return file;
}

int RenameExclusively(int from_directory, const char* from, int to_directory, const char* to) {
  const int result = renameat2(from_directory, from, to_directory, to, RENAME_NOREPLACE);
  if (result == 0 || errno != EINVAL) return result;
  return RenameIfFree(from_directory, from, to_directory, to);
}

Result<bool> IsOpaque(int directory) {
  char mark = 0;
  if (fgetxattr(directory, copy::kOpaqueAttribute, &mark, 1) >= 0 || errno == ENODATA)
    return mark == 'y';
  return FailWithErrno("cannot read the overlay's mark on a directory");
}

UniqueFd OpenDirectoryAtOnce(int root, std::string_view path) {
  return OpenBeneath(root, path, O_RDONLY | O_DIRECTORY);
}

bool IsOpenForWriting(int file, bool keeps_writers_out) {
  fcntl(file, F_SETSIG, SIGURG);  // which is ignored, where SIGIO would end this process
  if (fcntl(file, F_SETLEASE, F_RDLCK) == 0) {
    if (!keeps_writers_out) fcntl(file, F_SETLEASE, F_UNLCK);
    return false;
  }
  struct statfs system {};
  return errno == EAGAIN && (fstatfs(file, &system) != 0 || system.f_type != NFS_SUPER_MAGIC);
}

void SyncFileSystem(int fd) { syncfs(fd); }

}  // namespace safehouse
