#pragma once

#include <vector>

#include "lib/base/unique_fd.h"
#include "sandbox/gateway/wire/socket_list.h"

namespace safehouse::gateway {

// The kernel's list of one network namespace's sockets.
struct SocketTable {
  static const SocketTable& OfMachine();

  // True if no process holds the other end of `socket` any more. TCP alone cannot tell that from a
  // peer that has only finished sending. Always false on macOS.
  bool HasPeerClosed(int socket) const;

  // Linux only. `states` is a bit for each TCP state.
  std::vector<SocketEntry> List(int protocol, uint32_t states) const;
  // The TCP listeners that a connection to localhost could reach.
  std::vector<SocketEntry> LoopbackListeners() const;

  UniqueFd netlink;  // NETLINK_SOCK_DIAG, of that namespace
};

}  // namespace safehouse::gateway
