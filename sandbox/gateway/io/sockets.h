#pragma once

#include <sys/socket.h>

#include <functional>

#include "lib/policy/host_address.h"
#include "sandbox/gateway/io/stream.h"

namespace safehouse::gateway {

// An address and port as the socket calls take them.
class SocketAddress {
 public:
  SocketAddress() = default;
  SocketAddress(const IpAddress& address, uint16_t port);

  // Of what a socket is connected to.
  static SocketAddress PeerOf(int socket);
  static SocketAddress From(const sockaddr* address, socklen_t size);

  int family() const { return storage_.ss_family; }
  IpAddress address() const;
  uint16_t port() const;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const;

 private:
  sockaddr_storage storage_{};
};

// 127.0.0.1 and ::1.
std::array<IpAddress, 2> LoopbackAddresses();

UniqueFd NewTcpSocket(int family);

// Each takes a new socket, which need not be of our network namespace.
Result<UniqueFd> Listen(UniqueFd socket, const SocketAddress& address);
Task<Result<StreamPtr>> Connect(UniqueFd socket, SocketAddress address, Millis limit);

// Runs `serve` for each connection, until `listener` is abandoned. Past 4096 at once over all
// listeners, new connections are reset.
using ConnectionHandler = std::function<Task<>(Stream&)>;
Task<> AcceptConnections(std::shared_ptr<Descriptor> listener, ConnectionHandler serve);

}  // namespace safehouse::gateway
