#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/launch.pb.h"

namespace safehouse {

// The client's side of the warden, from its start to the exec. If the client goes away first, the
// warden ends too.
class WardenLink {
 public:
  // Does not wait, so that the warden loads while the daemon compiles. The warden is no child of
  // ours and holds none of our descriptors, since the command must inherit neither.
  static Result<WardenLink> Start();

  Result<> SendPolicy(const v1::Policy& policy);
  Result<> Send(const v1::WardenSetup& setup, const std::vector<int>& descriptors = {});

  // Waits until the session is on record. Until then the warden may look for this process's
  // standard error, so call it before staying behind as a proxy parent too.
  Result<> AwaitRecord();

  // Gives the warden the named descriptors, and closes the link.
  Result<> HandOver(const std::vector<std::pair<std::string, int>>& descriptors);

  // Tells the warden why the command will not run.
  void Abandon(const Error& error);

 private:
  UniqueFd socket_;
  bool set_up_ = false;
  bool on_record_ = false;
};

}  // namespace safehouse
