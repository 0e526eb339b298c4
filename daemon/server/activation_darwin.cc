#include <fcntl.h>
#include <launch.h>

#include <cstdlib>
#include <vector>

#include "daemon/server/instance.h"

namespace safehouse {

Result<UniqueFd> TakeActivatedSocket() {
  int* descriptors = nullptr;
  size_t count = 0;
  // The name is the key under Sockets in launchd/agent.plist.in.
  const int code = launch_activate_socket("daemon", &descriptors, &count);
  if (code == ESRCH || code == ENOENT) return UniqueFd();
  if (code != 0) {
    return FailWithCode(code, "cannot take the socket from launchd", "safehouse daemon install");
  }
  std::vector<UniqueFd> sockets;
  for (size_t i = 0; i < count; ++i) sockets.emplace_back(descriptors[i]);
  std::free(descriptors);
  if (sockets.size() != 1) {
    return Fail("launchd passed something other than one socket", "safehouse daemon install");
  }
  fcntl(sockets[0].get(), F_SETFD, FD_CLOEXEC);
  return std::move(sockets[0]);
}

}  // namespace safehouse
