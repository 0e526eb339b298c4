#pragma once

#include "lib/base/unix_socket.h"

namespace safehouse::gateway {

// A child that does the two things that the gateway cannot, and reads no traffic. It makes sockets
// in the session's network namespace, from which a process that has joined cannot return. And it
// looks at the session's processes, which Landlock hides from the gateway.
class NamespaceHelper {
 public:
  static Result<NamespaceHelper> Start(int network_namespace);

  // Invalid on failure.
  UniqueFd MakeSocket(int family, int type, int protocol = 0) const;

  // "PID NAME" of the process that holds the socket `inode`; empty if it has gone.
  std::string OwnerOf(uint32_t inode) const;

 private:
  UniqueFd channel_;
};

}  // namespace safehouse::gateway
