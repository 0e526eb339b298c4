#pragma once

#include "daemon/server/context.h"

namespace safehouse {

void AddGrantRpcs(const DaemonContext& context);

}  // namespace safehouse
