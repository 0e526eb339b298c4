#include <crt_externs.h>
#include <mach-o/dyld.h>

#include <array>
#include <climits>

#include "lib/base/files.h"
#include "lib/base/open_descriptors.h"
#include "lib/base/platform.h"

// Changes the calling thread's directory alone; -1 returns it to the process's. No header has it.
extern "C" int pthread_fchdir_np(int fd);

namespace safehouse {

Result<std::string> ExecutablePath() {
  std::array<char, PATH_MAX> buffer{};
  auto size = static_cast<uint32_t>(buffer.size());
  if (_NSGetExecutablePath(buffer.data(), &size) != 0) {
    return FailWithCode(ENAMETOOLONG, "cannot find this program's path");
  }
  return RealPath(buffer.data());
}

int WithShortName(int directory, std::string_view name,
                  const std::function<int(const std::string&)>& use) {
  if (pthread_fchdir_np(directory) != 0) return errno;
  const int code = use(std::string(name));
  pthread_fchdir_np(-1);
  return code;
}

void CloseDescriptorsFrom(int first) { CloseListedDescriptorsFrom(first); }

char** ProcessEnvironment() { return *_NSGetEnviron(); }

Result<uid_t> PeerUser(int socket) {
  uid_t user = 0;
  gid_t group = 0;
  if (getpeereid(socket, &user, &group) != 0) {
    return FailWithErrno("cannot identify a socket's peer");
  }
  return user;
}

}  // namespace safehouse
