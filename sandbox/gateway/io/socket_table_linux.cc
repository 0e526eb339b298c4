#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include "sandbox/gateway/io/socket_table.h"
#include "sandbox/gateway/io/sockets.h"

namespace safehouse::gateway {
namespace {

// Adds every socket that matches `body` with NLM_F_DUMP, and without it the one that `body` names.
void QuerySockets(int netlink, uint16_t flags, const inet_diag_req_v2& body,
                  std::vector<SocketEntry>& entries) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, static_cast<uint16_t>(NLM_F_REQUEST | flags)},
            body};
  static std::array<char, 32768> packet;
  for (bool more = send(netlink, &request, sizeof request, 0) > 0; more;) {
    const ssize_t size = recv(netlink, packet.data(), packet.size(), 0);
    more = size > 0 && ReadSocketList({packet.data(), static_cast<size_t>(size)}, entries) &&
           flags == NLM_F_DUMP;
  }
}

}  // namespace

const SocketTable& SocketTable::OfMachine() {
  static const SocketTable table{UniqueFd(socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG))};
  return table;
}

bool SocketTable::HasPeerClosed(int socket) const {
  const SocketAddress theirs = AddressOf(socket, getpeername);
  const SocketAddress ours = AddressOf(socket, getsockname);
  inet_diag_req_v2 body{static_cast<uint8_t>(ours.protocol().family()), IPPROTO_TCP};
  body.id = {htons(theirs.port()), htons(ours.port()), {}, {}, 0, {~0U, ~0U}};
  const size_t start = ours.address().is_v4() ? 12 : 0;
  std::memcpy(body.id.idiag_src, &IpOf(theirs).bytes[start], 16 - start);
  std::memcpy(body.id.idiag_dst, &IpOf(ours).bytes[start], 16 - start);
  std::vector<SocketEntry> found;
  QuerySockets(netlink.get(), 0, body, found);
  return !found.empty() && found.front().inode == 0;
}

std::vector<SocketEntry> SocketTable::List(int protocol, uint32_t states) const {
  std::vector<SocketEntry> entries;
  for (const uint8_t family : {uint8_t{AF_INET}, uint8_t{AF_INET6}}) {
    QuerySockets(netlink.get(), NLM_F_DUMP, {family, static_cast<uint8_t>(protocol), 0, 0, states},
                 entries);
  }
  return entries;
}

std::vector<SocketEntry> SocketTable::LoopbackListeners() const {
  std::vector<SocketEntry> listeners = List(IPPROTO_TCP, 1U << TCP_LISTEN);
  std::erase_if(listeners, [](const SocketEntry& entry) { return !IsThisMachine(entry.address); });
  return listeners;
}

}  // namespace safehouse::gateway
