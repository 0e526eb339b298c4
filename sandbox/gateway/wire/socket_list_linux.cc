#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

#include "sandbox/gateway/wire/socket_list.h"

namespace safehouse::gateway {

bool ReadSocketList(std::string_view packet, std::vector<SocketEntry>& entries) {
  while (!packet.empty()) {
    struct {
      nlmsghdr header;
      inet_diag_msg body;
    } message{};
    if (packet.size() < sizeof message) return false;  // the end of the dump is shorter
    std::memcpy(&message, packet.data(), sizeof message);
    const size_t size = message.header.nlmsg_len;
    if (message.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || size < sizeof message) return false;
    const inet_diag_sockid& id = message.body.id;
    SocketEntry entry{IpAddress::FromV4(ntohl(id.idiag_src[0])), ntohs(id.idiag_sport),
                      message.body.idiag_inode};
    if (message.body.idiag_family == AF_INET6) {
      std::memcpy(entry.address.bytes.data(), id.idiag_src, entry.address.bytes.size());
    }
    entries.push_back(entry);
    packet.remove_prefix(std::min(packet.size(), (size + 3) / 4 * 4));
  }
  return true;
}

}  // namespace safehouse::gateway
