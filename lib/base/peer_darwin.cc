#include <unistd.h>

#include "lib/base/peer.h"

namespace safehouse {

Result<uid_t> PeerUser(int socket) {
  uid_t user = 0;
  gid_t group = 0;
  if (getpeereid(socket, &user, &group) != 0) {
    return FailWithErrno("cannot identify a socket's peer");
  }
  return user;
}

}  // namespace safehouse
