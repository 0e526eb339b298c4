#include "sandbox/gateway/io/sockets.h"

#include <netinet/in.h>

#include <cstring>

namespace safehouse::gateway {
namespace {

constexpr size_t kMaxConnections = 4096;
constexpr Millis kOutOfDescriptorsPause{50};

template <typename Family>
Family ViewAs(const sockaddr_storage& storage) {
  Family view{};
  std::memcpy(&view, &storage, sizeof view);
  return view;
}

Task<> ServeCounted(UniqueFd socket, ConnectionHandler serve) {
  static size_t open_connections = 0;
  Stream client(std::move(socket));
  if (open_connections == kMaxConnections) {
    client.ResetOnClose();
    co_return;
  }
  ++open_connections;
  co_await serve(client);
  --open_connections;
}

}  // namespace

SocketAddress::SocketAddress(const IpAddress& address, uint16_t port) {
  if (address.is_v4()) {
    sockaddr_in v4{};
    v4.sin_family = AF_INET;
    v4.sin_port = htons(port);
    std::memcpy(&v4.sin_addr, &address.bytes[12], sizeof v4.sin_addr);
    std::memcpy(&storage_, &v4, sizeof v4);
  } else {
    sockaddr_in6 v6{};
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(port);
    std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
    std::memcpy(&storage_, &v6, sizeof v6);
  }
}

SocketAddress SocketAddress::PeerOf(int socket) {
  SocketAddress peer;
  socklen_t size = sizeof peer.storage_;
  getpeername(socket, reinterpret_cast<sockaddr*>(&peer.storage_), &size);
  return peer;
}

SocketAddress SocketAddress::From(const sockaddr* address, socklen_t size) {
  SocketAddress copy;
  std::memcpy(&copy.storage_, address, std::min<size_t>(size, sizeof copy.storage_));
  return copy;
}

IpAddress SocketAddress::address() const {
  if (family() == AF_INET) {
    return IpAddress::FromV4(ntohl(ViewAs<sockaddr_in>(storage_).sin_addr.s_addr));
  }
  const auto v6 = ViewAs<sockaddr_in6>(storage_);
  IpAddress address;
  std::memcpy(address.bytes.data(), &v6.sin6_addr, address.bytes.size());
  return address;
}

uint16_t SocketAddress::port() const {
  return ntohs(family() == AF_INET ? ViewAs<sockaddr_in>(storage_).sin_port
                                   : ViewAs<sockaddr_in6>(storage_).sin6_port);
}

socklen_t SocketAddress::size() const {
  return family() == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

std::array<IpAddress, 2> LoopbackAddresses() {
  IpAddress v6;
  v6.bytes.back() = 1;
  return {IpAddress::FromV4(INADDR_LOOPBACK), v6};
}

UniqueFd NewTcpSocket(int family) { return UniqueFd(socket(family, SOCK_STREAM, 0)); }

Result<UniqueFd> Listen(UniqueFd socket, const SocketAddress& address) {
  const int on = 1;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket.get(), address.get(), address.size()) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return FailWithErrno("cannot listen");
  }
  return socket;
}

Task<Result<StreamPtr>> Connect(UniqueFd socket, SocketAddress address, Millis limit) {
  if (!socket) co_return FailWithErrno("cannot create a socket");
  auto stream = std::make_unique<Stream>(std::move(socket));
  int code = connect(stream->fd(), address.get(), address.size()) == 0 ? 0 : errno;
  if (code == EINPROGRESS) {
    stream->SetDeadline(limit);
    const bool ready = co_await stream->Writable();
    stream->ClearDeadline();
    code = ETIMEDOUT;
    socklen_t size = sizeof code;
    if (ready) getsockopt(stream->fd(), SOL_SOCKET, SO_ERROR, &code, &size);
  }
  if (code != 0) co_return Fail(std::strerror(code));
  co_return stream;
}

Task<> AcceptConnections(std::shared_ptr<Descriptor> listener, ConnectionHandler serve) {
  for (;;) {
    const bool ready = co_await listener->Readable();
    if (!ready) co_return;
    UniqueFd socket(accept(listener->fd(), nullptr, nullptr));
    if (socket) {
      Spawn(ServeCounted(std::move(socket), serve));
    } else if (errno == EMFILE || errno == ENFILE) {
      co_await Sleep(kOutOfDescriptorsPause);
    }
  }
}

}  // namespace safehouse::gateway
