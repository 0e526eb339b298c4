#include <fcntl.h>

#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/ipc/handover.h"
#include "sandbox/launch/orphan.h"

namespace safehouse {

Result<> StartOrphan(const std::string& program, int socket) {
  const Strings arguments{program};
  const std::vector<char*> argv = PointerArray(arguments);
  const pid_t go_between = fork();
  if (go_between < 0) return FailWithErrno("cannot start", program);
  if (go_between == 0) {
    const int link = fcntl(socket, F_DUPFD, handover::kClientSocket + 1);
    const int null = open("/dev/null", O_RDWR);
    bool ready = link >= 0 && null >= 0 && setsid() >= 0 && chdir("/") == 0;
    for (int fd = 0; fd < handover::kClientSocket; ++fd) ready = ready && dup2(null, fd) == fd;
    ready = ready && dup2(link, handover::kClientSocket) >= 0;
    CloseDescriptorsFrom(handover::kClientSocket + 1);
    if (ready && fork() == 0) execv(program.c_str(), argv.data());
    _exit(0);
  }
  WaitForExit(go_between);
  return {};
}

}  // namespace safehouse
