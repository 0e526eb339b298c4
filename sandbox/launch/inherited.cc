#include "sandbox/launch/inherited.h"

#include "lib/base/files.h"
#include "lib/base/platform.h"

namespace safehouse {

std::string TerminalPath() {
  for (const int fd : {STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO}) {
    if (const char* name = ttyname(fd)) return name;
  }
  return {};
}

Result<std::vector<int>> DropInheritedDirectories() {
  std::vector<int> kept;
  for (const DirectoryEntry& entry : TRY(ListDirectory(kIsDarwin ? "/dev/fd" : "/proc/self/fd"))) {
    const auto fd = static_cast<int>(ParseInteger(entry.name).value_or(-1));
    struct stat status {};
    if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &status) != 0) continue;
    if (!S_ISDIR(status.st_mode)) {
      kept.push_back(fd);
    } else if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
      return FailWithErrno("cannot close an inherited directory");
    }
  }
  return kept;
}

}  // namespace safehouse
