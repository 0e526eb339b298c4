#pragma once

#include <sys/types.h>

#include <vector>

#include "lib/base/unique_fd.h"
#include "sandbox/gateway/wire/socket_list.h"

namespace safehouse::v1 {
class Denial;
}

namespace safehouse::gateway {

// The kernel's list of one network namespace's sockets.
class SocketTable {
 public:
  // `netlink` is a NETLINK_SOCK_DIAG socket of that namespace.
  explicit SocketTable(UniqueFd netlink) : netlink_(std::move(netlink)) {}

  // The TCP listeners that a connection to localhost could reach.
  std::vector<SocketEntry> LoopbackListeners() const;

  // Sets the pid and name of the process that holds local port `port`, if it is still there.
  void NameOwner(int protocol, uint16_t port, ino_t network_namespace, v1::Denial& denial) const;

 private:
  std::vector<SocketEntry> List(int protocol, uint32_t states) const;

  UniqueFd netlink_;
};

}  // namespace safehouse::gateway
