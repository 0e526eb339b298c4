#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "lib/base/unique_fd.h"

namespace safehouse::test {

// One end of a blocking TCP connection. Reads give up after a minute.
class Peer {
 public:
  explicit Peer(UniqueFd socket);
  static Peer Dial(const char* address, uint16_t port);

  bool AcceptTls(SSL_CTX* context);
  bool Send(std::string_view bytes);
  bool Receive();  // appends to `input`; false at the end

  // Takes what has arrived, up to and with `mark`; all of it if the connection ends first.
  std::string Until(std::string_view mark);
  std::string UntilClosed() { return Until(std::string(8, '\xfe')); }

  // Copies both ways until `other` closes. Both are plain.
  void JoinTo(Peer& other);

  int fd() const { return socket_.get(); }
  std::string input;

 private:
  UniqueFd socket_;
  std::shared_ptr<SSL> tls_;
};

// Port 0 takes any that is free.
UniqueFd BindSocket(int type, const char* address, uint16_t port);
uint16_t PortOf(int socket);

}  // namespace safehouse::test
