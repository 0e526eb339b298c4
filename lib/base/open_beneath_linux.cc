#include "lib/base/open_beneath_linux.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include <string>

namespace safehouse {

UniqueFd OpenBeneath(int directory, std::string_view path, int flags, mode_t mode) {
  if (path.starts_with('/')) path.remove_prefix(1);
  const std::string relative(path.empty() ? "." : path);
  open_how how{};
  how.flags = static_cast<unsigned>(flags | O_NOFOLLOW | O_CLOEXEC);
  how.mode = (flags & O_CREAT) != 0 ? mode : 0;
  how.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS;
  return UniqueFd(
      static_cast<int>(syscall(SYS_openat2, directory, relative.c_str(), &how, sizeof how)));
}

}  // namespace safehouse
