#pragma once

#include <string>

#include "lib/base/result.h"

namespace safehouse {

// Starts `program` in a session of its own, as no child of ours, with `socket` as
// handover::kClientSocket and no other descriptor of ours. If it cannot be executed, that shows as
// the socket closing.
Result<> StartOrphan(const std::string& program, int socket);

}  // namespace safehouse
