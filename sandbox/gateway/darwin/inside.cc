#include "sandbox/gateway/inside.h"

namespace safehouse::gateway {

// Seatbelt keeps a session to the proxy's port, on the network that the machine has.
Result<std::unique_ptr<Inside>> Inside::Enter(Session& /*session*/, UniqueFd /*resolver*/,
                                              UniqueFd /*network_namespace*/) {
  return Fail("macOS has no network namespaces");
}

}  // namespace safehouse::gateway
