#pragma once

#include <memory>

#include "sandbox/gateway/io/socket_table.h"
#include "sandbox/gateway/session.h"

namespace safehouse::gateway {

// The gateway's presence in a session's own network namespace: it catches programs that use no
// proxy, and brings the session's servers out to the machine's loopback.
class Inside {
 public:
  // Fails where there are no such namespaces. Call it while the process has one thread.
  static Result<std::unique_ptr<Inside>> Enter(Session& session, UniqueFd resolver,
                                               UniqueFd network_namespace);
  virtual ~Inside() = default;

  virtual const SocketTable& sockets() const = 0;

  // Listens wherever the policy now allows a connection.
  virtual void FollowPolicy() = 0;

  // Records the attempt if it is one that no listener will take. For one that waits, it may ask the
  // person first.
  virtual void Judge(const v1::ObservedConnect& attempt) = 0;
};

}  // namespace safehouse::gateway
