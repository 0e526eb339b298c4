#pragma once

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
  // Gives up what the warden does not need.
  static Result<> DropPrivileges(const v1::Policy& policy);
  // Sets the name that `ps` and `killall` go by, where the arguments do not.
  static void NameProcess(const char* name);

  // `descriptors` came with the WardenSetup. The client is waiting, so this does little.
  static Result<std::unique_ptr<Backend>> Create(Session& session,
                                                 std::vector<UniqueFd> descriptors);
  virtual ~Backend() = default;

  // Takes what came with the WardenHandover.
  virtual void Attach(Descriptors descriptors) = 0;

  // Returns when the session's last process has ended and all that it did is recorded.
  virtual void Serve() = 0;

  // Called from another thread, after Attach.
  virtual Result<> Grant(const v1::FileRule& rule) = 0;

  NetworkService& network() { return network_; }

 private:
  NetworkService network_;
};

}  // namespace safehouse
