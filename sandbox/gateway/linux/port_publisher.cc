#include "sandbox/gateway/linux/port_publisher.h"

#include "sandbox/gateway/io/relay.h"

namespace safehouse::gateway {
namespace {

constexpr size_t kMaxPublishedPorts = 64;
constexpr uint16_t kFirstUnprivilegedPort = 1024;
constexpr Millis kInsideConnectLimit{10000};

}  // namespace

void PortPublisher::Update(const std::vector<SocketEntry>& servers) {
  for (auto& [port, published] : published_) published.addresses.clear();
  for (const SocketEntry& server : servers) {
    if (server.port < kFirstUnprivilegedPort) continue;
    if (!Publishes(server.port) && published_.size() < kMaxPublishedPorts) Publish(server.port);
    if (!Publishes(server.port)) continue;
    published_[server.port].addresses.push_back(
        server.is_wildcard() ? LoopbackAddresses()[server.address.is_v4() ? 0 : 1]
                             : server.address);
  }
  std::erase_if(published_, [](const auto& entry) {
    if (!entry.second.addresses.empty()) return false;
    for (const Descriptor& listener : entry.second.listeners) listener.SetDeadline(Millis(0));
    return true;
  });
}

void PortPublisher::Publish(uint16_t port) {
  Published published;
  for (const IpAddress& loopback : LoopbackAddresses()) {
    const SocketAddress address = ToSocketAddress(loopback, port);
    auto listener = Listen(NewTcpSocket(address), address);
    // Taking ::1 beside someone's 127.0.0.1 would steal what is sent to them as "localhost".
    if (!listener && (loopback.is_v4() || listener.error().system_code == EADDRINUSE)) return;
    if (listener) published.listeners.emplace_back(std::move(*listener));
  }
  for (const auto& listener : published.listeners) {
    Spawn(AcceptConnections(listener, SocketTable::OfMachine(),
                            [this, port](Stream& client) { return Serve(client, port); }));
  }
  published_[port] = std::move(published);
}

Task<> PortPublisher::Serve(Stream& client, uint16_t port) {
  std::vector<IpAddress> addresses;
  if (Publishes(port)) addresses = published_[port].addresses;
  for (const IpAddress& inside : addresses) {
    const SocketAddress address = ToSocketAddress(inside, port);
    auto server = co_await Connect(inside_.MakeSocket(address.protocol().family(), SOCK_STREAM),
                                   address, kInsideConnectLimit);
    if (!server) continue;
    co_await Relay(client, **server);
    co_return;
  }
  client.ResetOnClose();
}

}  // namespace safehouse::gateway
