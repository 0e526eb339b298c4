#include "sandbox/gateway/linux/stub_resolver.h"

#include "sandbox/gateway/io/sockets.h"

namespace safehouse::gateway {
namespace {

Task<> AnswerOneQuery(int socket, const DnsHandler& answer) {
  std::array<char, 1500> packet{};
  alignas(cmsghdr) std::array<char, 128> destination{};
  SocketAddress client;
  iovec payload{packet.data(), packet.size()};
  msghdr message{client.data(),
                 static_cast<socklen_t>(client.capacity()),
                 &payload,
                 1,
                 destination.data(),
                 destination.size(),
                 0};
  const ssize_t size = recvmsg(socket, &message, 0);
  if (size <= 0) co_return;
  const auto query = ParseDnsQuery({packet.data(), static_cast<size_t>(size)});
  if (!query) co_return;
  std::string response = co_await answer(*query, client.port());
  // The control data that named the query's destination now sets the response's source.
  payload = {response.data(), response.size()};
  sendmsg(socket, &message, 0);
}

}  // namespace

Task<> ServeDns(UniqueFd socket, DnsHandler answer) {
  Descriptor resolver(std::move(socket));
  for (;;) {
    const bool ready = co_await resolver.Readable();
    if (!ready) co_return;
    co_await AnswerOneQuery(resolver.fd(), answer);
  }
}

}  // namespace safehouse::gateway
