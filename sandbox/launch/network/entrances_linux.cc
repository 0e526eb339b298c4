#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "lib/base/files.h"
#include "sandbox/launch/network/entrances.h"

namespace safehouse {
namespace {

constexpr int kLoopbackIndex = 1;
constexpr uint16_t kResolverPort = 53;

// As `ip route add local default dev lo`.
bool RouteEverythingToLoopback(int netlink, unsigned char family) {
  struct {
    nlmsghdr header;
    rtmsg route;
    rtattr device;
    int device_index;
  } request{};
  request.header = {sizeof request, RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE, 0, 0};
  request.route = {family, 0, 0, 0, RT_TABLE_LOCAL, RTPROT_BOOT, RT_SCOPE_HOST, RTN_LOCAL, 0};
  request.device = {RTA_LENGTH(sizeof(int)), RTA_OIF};
  request.device_index = kLoopbackIndex;
  struct {
    nlmsghdr header;
    nlmsgerr outcome;
  } reply{};
  if (send(netlink, &request, sizeof request, 0) < 0 ||
      recv(netlink, &reply, sizeof reply, 0) < 0) {
    return false;
  }
  errno = -reply.outcome.error;
  return reply.outcome.error == 0;
}

// On every address, since resolv.conf may name any.
Result<UniqueFd> OpenResolverSocket(bool with_ipv6) {
  UniqueFd resolver(socket(with_ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto enable = [&](int level, int option) {
    const int on = 1;
    return setsockopt(resolver.get(), level, option, &on, sizeof on) == 0;
  };
  const auto bind_to = [&](const auto& address) {
    return bind(resolver.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  };
  const bool ready = with_ipv6 ? enable(IPPROTO_IPV6, IPV6_RECVPKTINFO) &&
                                     enable(IPPROTO_IP, IP_FREEBIND) &&
                                     bind_to(sockaddr_in6{AF_INET6, htons(kResolverPort), 0, {}, 0})
                               : enable(IPPROTO_IP, IP_PKTINFO) &&
                                     bind_to(sockaddr_in{AF_INET, htons(kResolverPort), {}, {}});
  if (!ready) return FailWithErrno("cannot open the session's resolver");
  return resolver;
}

}  // namespace

Result<std::vector<UniqueFd>> PrepareNamespace() {
  const UniqueFd netlink(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!netlink || !RouteEverythingToLoopback(netlink.get(), AF_INET)) {
    return FailWithErrno("cannot set up the session's network", "", "run `safehouse doctor`");
  }
  const bool has_ipv6 = RouteEverythingToLoopback(netlink.get(), AF_INET6);
  std::vector<UniqueFd> descriptors;
  descriptors.push_back(TRY(OpenResolverSocket(has_ipv6)));
  descriptors.push_back(TRY(OpenFile("/proc/self/ns/net", O_RDONLY)));
  return descriptors;
}

}  // namespace safehouse
