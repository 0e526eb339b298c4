#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sandbox/warden/network_service.h"
#include "sandbox/warden/session.h"

namespace safehouse {

using Descriptors = std::map<std::string, UniqueFd, std::less<>>;

// The half of the warden that knows the platform. The build picks linux/ or darwin/.
class Backend {
 public:
  // `descriptors` came with the WardenSetup. The client is waiting, so this does little.
  static Result<std::unique_ptr<Backend>> Create(Session& session,
                                                 std::vector<UniqueFd> descriptors);
  virtual ~Backend() = default;

  // Takes what came with the WardenHandover.
  virtual void Attach(Descriptors descriptors) = 0;

  // Returns when the session's last process has ended and all that it did is recorded.
  virtual void Serve() = 0;

  // These two are called from another thread, after Attach.
  virtual Result<> Grant(const v1::FileRule& rule) = 0;
  virtual std::vector<pid_t> Processes() = 0;

  NetworkService& network() { return network_; }

 private:
  NetworkService network_;
};

}  // namespace safehouse
