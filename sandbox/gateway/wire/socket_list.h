#pragma once

#include <string_view>
#include <vector>

#include "lib/policy/host_address.h"

namespace safehouse::gateway {

struct SocketEntry {
  IpAddress address;
  uint16_t port = 0;
  uint32_t inode = 0;

  bool is_wildcard() const { return address == IpAddress{} || address == IpAddress::FromV4(0); }
};

// Linux only. Adds the sockets in one packet of a NETLINK_SOCK_DIAG dump; true if more will follow.
bool ReadSocketList(std::string_view packet, std::vector<SocketEntry>& entries);

}  // namespace safehouse::gateway
