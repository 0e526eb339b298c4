#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/files.h"
#include "lib/base/open_descriptors.h"
#include "lib/base/platform.h"

namespace safehouse {

Result<std::string> ExecutablePath() {
  std::optional<std::string> path = ReadLink("/proc/self/exe");
  if (!path) return FailWithErrno("cannot read", "/proc/self/exe", "mount /proc");
  // After an upgrade the kernel marks the old file's name; the new one stands in its place.
  constexpr std::string_view kReplaced = " (deleted)";
  if (path->ends_with(kReplaced)) path->resize(path->size() - kReplaced.size());
  return *path;
}

int WithShortName(int directory, std::string_view name,
                  const std::function<int(const std::string&)>& use) {
  return use(Cat("/proc/self/fd/", directory, "/", name));
}

void CloseDescriptorsFrom(int first) {
  if (syscall(SYS_close_range, first, ~0U, 0) != 0) CloseListedDescriptorsFrom(first);
}

char** ProcessEnvironment() { return environ; }

Result<uid_t> PeerUser(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return FailWithErrno("cannot identify a socket's peer");
  }
  return peer.uid;
}

}  // namespace safehouse
