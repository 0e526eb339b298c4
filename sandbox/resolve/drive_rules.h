#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// On WSL, keeps each Windows drive closed under any grant that does not name it or something in it.
// The drive as a whole, since a deny inside would miss the same name in another letter case.
// Refuses a workdir that was not named and holds a Windows profile or Windows itself.
Result<> ResolveWindowsDrives(ResolvedPolicy& resolution);

}  // namespace safehouse
