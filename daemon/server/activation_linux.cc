#include <sys/socket.h>

#include <cstdlib>

#include "daemon/server/instance.h"
#include "lib/base/process.h"

namespace safehouse {

Result<UniqueFd> TakeActivatedSocket() {
  constexpr int kFirstPassed = 3;
  const bool for_us = ParseInteger(GetVariable("LISTEN_PID")) == getpid();
  const auto count = ParseInteger(GetVariable("LISTEN_FDS"));
  for (const char* name : {"LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES"}) unsetenv(name);
  if (!for_us) return UniqueFd();

  const auto option = [](int name) {
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(kFirstPassed, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
  };
  if (count != 1 || option(SO_DOMAIN) != AF_UNIX || option(SO_TYPE) != SOCK_STREAM ||
      option(SO_ACCEPTCONN) != 1) {
    return Fail("systemd passed something other than one listening Unix stream socket",
                "safehouse daemon install");
  }
  fcntl(kFirstPassed, F_SETFD, FD_CLOEXEC);
  return UniqueFd(kFirstPassed);
}

}  // namespace safehouse
