#include <sys/socket.h>

#include "lib/base/peer.h"

namespace safehouse {

Result<uid_t> PeerUser(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return FailWithErrno("cannot identify a socket's peer");
  }
  return peer.uid;
}

}  // namespace safehouse
