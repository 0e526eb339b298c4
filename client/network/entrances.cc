#include "client/network/entrances.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

namespace safehouse {

Result<ProxyListener> ListenForProxy(uint16_t port) {
  UniqueFd listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (!listener || fcntl(listener.get(), F_SETFD, FD_CLOEXEC) != 0 ||
      bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), generic, &size) != 0) {
    return FailWithErrno("cannot open the session's proxy port");
  }
  return ProxyListener{std::move(listener), ntohs(address.sin_port)};
}

}  // namespace safehouse
