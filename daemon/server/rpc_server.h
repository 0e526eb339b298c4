#pragma once

#include <memory>
#include <string>

#include "daemon/server/rpc_table.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// Serves a table of RPCs, and reflection, on connections that someone else accepts. For use
// from one thread.
class RpcServer {
 public:
  // What a call must carry. A caller that names no build, such as grpcurl, may use any.
  struct Admission {
    std::string token;
    std::string build;
    bool socket_activated = false;
  };

  static Result<std::unique_ptr<RpcServer>> Start(const RpcTable& table, Admission admission);
  virtual ~RpcServer() = default;

  virtual Result<> Adopt(UniqueFd connection) = 0;

  // gRPC's timer threads wake for as long as the library is up. This shuts it down until the next
  // Adopt, unless a connection is open or a call is running.
  virtual bool RestIfUnused() = 0;

  // Ends the waiting streams, and gives other calls a second to finish.
  virtual void Stop() = 0;
};

}  // namespace safehouse
