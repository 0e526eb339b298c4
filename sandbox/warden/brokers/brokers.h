#pragma once

#include "safehouse/v1/inside.pb.h"
#include "sandbox/warden/desktop/bridges.h"

namespace safehouse {

// Starts the broker for a stand-in's request, hands `peer` a socket to it, and answers the broker
// until it ends. The response says if the request is for the session's own programs instead.
Result<v1::InsideResponse> ServeBroker(const v1::BrokerRequest& request, int peer,
                                       const Bridges& bridges);

}  // namespace safehouse
