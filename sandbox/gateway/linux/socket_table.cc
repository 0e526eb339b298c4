#include "sandbox/gateway/linux/socket_table.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

#include "lib/base/files.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse::gateway {
namespace {

void ReceiveEntries(int netlink, std::vector<SocketEntry>& entries) {
  static std::array<char, 32768> packet;
  for (ssize_t size = 0; (size = recv(netlink, packet.data(), packet.size(), 0)) > 0;) {
    if (!ReadSocketList({packet.data(), static_cast<size_t>(size)}, entries)) return;
  }
}

Strings NamesIn(const std::string& directory) {
  Strings names;
  if (const auto entries = ListDirectory(directory)) {
    for (const DirectoryEntry& entry : *entries) names.push_back(entry.name);
  }
  return names;
}

}  // namespace

std::vector<SocketEntry> SocketTable::List(int protocol, uint32_t states) const {
  std::vector<SocketEntry> entries;
  for (const int family : {AF_INET, AF_INET6}) {
    struct {
      nlmsghdr header;
      inet_diag_req_v2 body;
    } request{};
    request.header.nlmsg_len = sizeof request;
    request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
    request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    request.body.sdiag_family = static_cast<uint8_t>(family);
    request.body.sdiag_protocol = static_cast<uint8_t>(protocol);
    request.body.idiag_states = states;
    if (send(netlink_.get(), &request, sizeof request, 0) > 0) {
      ReceiveEntries(netlink_.get(), entries);
    }
  }
  return entries;
}

std::vector<SocketEntry> SocketTable::LoopbackListeners() const {
  std::vector<SocketEntry> listeners = List(IPPROTO_TCP, 1U << TCP_LISTEN);
  std::erase_if(listeners, [](const SocketEntry& entry) { return !IsThisMachine(entry.address); });
  return listeners;
}

void SocketTable::NameOwner(int protocol, uint16_t port, ino_t network_namespace,
                            v1::Denial& denial) const {
  Strings links;
  for (const SocketEntry& entry : List(protocol, ~(1U << TCP_TIME_WAIT))) {
    if (entry.port == port) links.push_back(Cat("socket:[", entry.inode, "]"));
  }
  if (links.size() != 1) return;
  for (const std::string& name : NamesIn("/proc")) {
    const std::string process = Cat("/proc/", name);
    const auto pid = ParseInteger(name);
    if (!pid || ReadLink(process + "/ns/net") != Cat("net:[", network_namespace, "]")) continue;
    for (const std::string& fd : NamesIn(process + "/fd")) {
      if (ReadLink(Cat(process, "/fd/", fd)) != links.front()) continue;
      denial.set_pid(static_cast<int32_t>(*pid));
      denial.set_process(std::string(Trim(ReadFile(process + "/comm").value_or(""))));
      return;
    }
  }
}

}  // namespace safehouse::gateway
