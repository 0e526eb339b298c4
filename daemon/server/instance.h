#pragma once

#include <sys/types.h>

#include <string>

#include "daemon/server/rpc_server.h"
#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// This process's claim to be the one daemon of a state directory.
class DaemonInstance {
 public:
  // With `take_over`, ends a daemon that is running; a service manager's socket has displaced its.
  static Result<DaemonInstance> Claim(const std::string& state_directory, bool take_over);

  // Replaces whatever an earlier daemon left at the socket's path.
  Result<UniqueFd> Listen();
  // Removes the socket, if it is still the one that Listen made.
  void RemoveSocket() const;

  // False once the lock or our socket has been removed, when no client could find us.
  bool IsReachable() const;

 private:
  std::string state_directory_;
  UniqueFd lock_;
  ino_t lock_inode_ = 0;
  ino_t socket_inode_ = 0;  // 0: a service manager's
};

// Hands this user's connections to `server` until a signal asks us to stop, or `instance` can no
// longer be reached. Calls `ready` once signals are handled. Returns why it stopped.
std::string AcceptUntilStopped(UniqueFd listener, RpcServer& server, const DaemonInstance& instance,
                               const std::function<void()>& ready);

// The listening socket that systemd or launchd opened for us, close-on-exec; an empty descriptor
// when the daemon was started some other way. Call it once, before any thread starts.
Result<UniqueFd> TakeActivatedSocket();

}  // namespace safehouse
