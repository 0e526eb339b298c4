#pragma once

#include <string>

#include "lib/ipc/daemon_client.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

// `reference` is an id, the start of one, or "last": the latest session of the project that the
// caller is in.
v1::SessionRef ReferTo(const std::string& reference);

Result<v1::SessionPolicy> FetchSessionPolicy(DaemonClient& daemon, const std::string& reference);

// The whole answer to a query that does not follow.
Result<v1::DenialBatch> FetchDenials(DaemonClient& daemon, const v1::DenialQuery& query);

}  // namespace safehouse
