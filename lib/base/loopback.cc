#include "lib/base/loopback.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

namespace safehouse {
namespace {

sockaddr_in LoopbackAddress(uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  return address;
}

}  // namespace

Result<LoopbackListener> ListenOnLoopback(uint16_t port) {
  UniqueFd listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = LoopbackAddress(port);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (!listener || fcntl(listener.get(), F_SETFD, FD_CLOEXEC) != 0 ||
      bind(listener.get(), generic, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), generic, &size) != 0) {
    return FailWithErrno("cannot listen on a loopback port");
  }
  return LoopbackListener{std::move(listener), ntohs(address.sin_port)};
}

Result<UniqueFd> ConnectToLoopback(uint16_t port) {
  UniqueFd client(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address = LoopbackAddress(port);
  if (connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return FailWithErrno("cannot connect to a loopback port");
  }
  return client;
}

bool CanConnectToLoopback(uint16_t port) { return ConnectToLoopback(port).has_value(); }

}  // namespace safehouse
