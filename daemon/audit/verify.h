#pragma once

#include "daemon/store/database.h"
#include "safehouse/v1/audit.pb.h"

namespace safehouse {

// Walks the whole chain. A broken one is an answer, not an error.
Result<v1::VerifyResponse> VerifyChain(Database& database, const v1::VerifyRequest& request);

}  // namespace safehouse
