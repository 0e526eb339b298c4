#pragma once

#include "lib/base/result.h"

namespace safehouse {

// Lite messages carry no descriptors. This puts ours where gRPC's reflection looks.
Result<> RegisterDescriptors();

}  // namespace safehouse
