#pragma once

#include <map>
#include <vector>

#include "sandbox/gateway/io/sockets.h"
#include "sandbox/gateway/linux/namespace_helper.h"

namespace safehouse::gateway {

// Makes a session's servers reachable on the same ports of the machine's loopback.
class PortPublisher {
 public:
  explicit PortPublisher(const NamespaceHelper& inside) : inside_(inside) {}

  // `servers` is all that the session listens on now.
  void Update(const std::vector<SocketEntry>& servers);

  bool Publishes(uint16_t port) const { return published_.contains(port); }

 private:
  struct Published {
    std::vector<IpAddress> addresses;  // inside
    std::vector<Descriptor> listeners;
  };

  void Publish(uint16_t port);
  Task<> Serve(Stream& client, uint16_t port);

  const NamespaceHelper& inside_;
  std::map<uint16_t, Published> published_;
};

}  // namespace safehouse::gateway
