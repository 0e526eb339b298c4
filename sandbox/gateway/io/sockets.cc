#include "sandbox/gateway/io/sockets.h"

#include <cstring>

namespace safehouse::gateway {
namespace {

constexpr size_t kMaxConnections = 4096;
constexpr Millis kOutOfDescriptorsPause{50};
constexpr Millis kDepartureCheck{200};
// How long we go on passing on what a client sent before it left.
constexpr Millis kDeliveryTime = std::chrono::minutes(5);
constexpr int kProbeSeconds = 10;
#ifdef __APPLE__
constexpr int kProbeAfter = TCP_KEEPALIVE;
#else
constexpr int kProbeAfter = TCP_KEEPIDLE;
#endif

// A client that has only finished sending still wants its answer, however long that takes.
Task<> UntilAbandoned(Stream& client, const SocketTable& clients) {
  for (Millis gone{}; gone == Millis() || (!client.only_waits && gone < kDeliveryTime);) {
    co_await Sleep(kDepartureCheck);
    co_await client.Readable();
    const bool connected = AddressOf(client.fd(), getpeername).port() != 0;
    if (!connected || clients.HasPeerClosed(client.fd())) gone += kDepartureCheck;
  }
}

Task<> ServeCounted(UniqueFd socket, const SocketTable& clients, ConnectionHandler serve) {
  static size_t open_connections = 0;
  Stream client(std::move(socket));
  if (open_connections == kMaxConnections) {
    client.ResetOnClose();
    co_return;
  }
  // Where the table cannot tell, a probe finds a closed client once its kernel has forgotten it.
  setsockopt(client.fd(), IPPROTO_TCP, kProbeAfter, &kProbeSeconds, sizeof kProbeSeconds);
  ++open_connections;
  co_await (serve(client) || UntilAbandoned(client, clients));
  --open_connections;
}

}  // namespace

SocketAddress ToSocketAddress(const IpAddress& address, uint16_t port) {
  const asio::ip::address_v6 v6(address.bytes);
  if (!address.is_v4()) return {v6, port};
  return {asio::ip::make_address_v4(asio::ip::v4_mapped, v6), port};
}

IpAddress IpOf(const SocketAddress& address) {
  const asio::ip::address ip = address.address();
  return ip.is_v4() ? IpAddress::FromV4(ip.to_v4().to_uint()) : IpAddress{ip.to_v6().to_bytes()};
}

SocketAddress AddressOf(int socket, int (*end)(int, sockaddr*, socklen_t*)) {
  SocketAddress address;
  auto size = static_cast<socklen_t>(address.capacity());
  end(socket, address.data(), &size);
  return address;
}

std::array<IpAddress, 2> LoopbackAddresses() {
  IpAddress v6;
  v6.bytes.back() = 1;
  return {IpAddress::FromV4(INADDR_LOOPBACK), v6};
}

UniqueFd NewTcpSocket(const SocketAddress& address) {
  return UniqueFd(socket(address.protocol().family(), SOCK_STREAM, 0));
}

Result<UniqueFd> Listen(UniqueFd socket, const SocketAddress& address) {
  const int on = 1;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket.get(), address.data(), static_cast<socklen_t>(address.size())) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return FailWithErrno("cannot listen");
  }
  return socket;
}

Task<Result<StreamPtr>> Connect(UniqueFd socket, SocketAddress address, Millis limit) {
  if (!socket) co_return FailWithErrno("cannot create a socket");
  auto stream = std::make_unique<Stream>(std::move(socket));
  int code = connect(stream->fd(), address.data(), static_cast<socklen_t>(address.size())) == 0
                 ? 0
                 : errno;
  if (code == EINPROGRESS) {
    stream->SetDeadline(limit);
    const bool ready = co_await stream->Writable();
    stream->SetDeadline(kForever);
    code = ETIMEDOUT;
    socklen_t size = sizeof code;
    if (ready) getsockopt(stream->fd(), SOL_SOCKET, SO_ERROR, &code, &size);
  }
  if (code != 0) co_return Fail(std::strerror(code));
  co_return stream;
}

Task<> AcceptConnections(Descriptor listener, const SocketTable& clients, ConnectionHandler serve) {
  for (;;) {
    const bool ready = co_await listener.Readable();
    if (!ready) co_return;
    UniqueFd socket(accept(listener.fd(), nullptr, nullptr));
    if (socket) {
      Spawn(ServeCounted(std::move(socket), clients, serve));
    } else if (errno == EMFILE || errno == ENFILE) {
      co_await Sleep(kOutOfDescriptorsPause);
    }
  }
}

}  // namespace safehouse::gateway
