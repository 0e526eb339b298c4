#pragma once

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse::gateway {

// Makes sockets in a session's network namespace. A socket stays in the namespace that it was made
// in, whoever holds it, but a process that has joined one cannot return. So a child joins, and
// does nothing but make sockets until we exit.
class SocketSource {
 public:
  static Result<SocketSource> Start(int network_namespace);

  // Invalid on failure.
  UniqueFd Make(int family, int type, int protocol = 0) const;

 private:
  UniqueFd channel_;
};

}  // namespace safehouse::gateway
