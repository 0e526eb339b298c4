#include "tests/e2e/network/peer.h"

#include <arpa/inet.h>
#include <openssl/ssl.h>

#include <array>
#include <stdexcept>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/unix_socket.h"

namespace safehouse::test {
namespace {

sockaddr_in Ipv4Address(const char* address, uint16_t port) {
  sockaddr_in result{};
  result.sin_family = AF_INET;
  result.sin_port = htons(port);
  inet_pton(AF_INET, address, &result.sin_addr);
  return result;
}

}  // namespace

Peer::Peer(UniqueFd socket) : socket_(std::move(socket)) { SetSocketTimeout(fd(), 60); }

Peer Peer::Dial(const char* address, uint16_t port) {
  UniqueFd made(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in target = Ipv4Address(address, port);
  if (connect(made.get(), reinterpret_cast<const sockaddr*>(&target), sizeof target) != 0) {
    made.Reset();
  }
  return Peer(std::move(made));
}

bool Peer::AcceptTls(SSL_CTX* context) {
  tls_.reset(SSL_new(context), SSL_free);
  return SSL_set_fd(tls_.get(), fd()) == 1 && SSL_accept(tls_.get()) == 1;
}

bool Peer::Send(std::string_view bytes) {
  if (!tls_ || bytes.empty()) return WriteAll(fd(), bytes).has_value();
  return SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0;
}

bool Peer::Receive() {
  std::array<char, 16384> bytes;
  const ssize_t count = tls_ ? SSL_read(tls_.get(), bytes.data(), bytes.size())
                             : read(fd(), bytes.data(), bytes.size());
  if (count > 0) input.append(bytes.data(), static_cast<size_t>(count));
  return count > 0;
}

std::string Peer::Until(std::string_view mark) {
  while (input.find(mark) == std::string::npos) {
    if (!Receive()) return std::exchange(input, {});
  }
  std::string taken = input.substr(0, input.find(mark) + mark.size());
  input.erase(0, taken.size());
  return taken;
}

void Peer::JoinTo(Peer& other) {
  const auto copy = [](Peer& from, Peer& to) {
    while (to.Send(std::exchange(from.input, {})) && from.Receive()) {
    }
    shutdown(to.fd(), SHUT_WR);
  };
  std::thread outward([&] { copy(*this, other); });
  copy(other, *this);
  outward.join();
}

UniqueFd BindSocket(int type, const char* address, uint16_t port) {
  UniqueFd made(socket(AF_INET, type, 0));
  const sockaddr_in local = Ipv4Address(address, port);
  if (bind(made.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0 ||
      (type == SOCK_STREAM && listen(made.get(), SOMAXCONN) != 0)) {
    throw std::runtime_error(FailWithErrno("cannot listen on", address).value().cause);
  }
  return made;
}

uint16_t PortOf(int socket) {
  sockaddr_in local{};
  socklen_t size = sizeof local;
  getsockname(socket, reinterpret_cast<sockaddr*>(&local), &size);
  return ntohs(local.sin_port);
}

}  // namespace safehouse::test
