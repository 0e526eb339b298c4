#pragma once

#include "lib/base/result.h"
#include "sandbox/resolve/options/options.h"

namespace safehouse {

// A launch that a team refuses has no warden. This puts it on record in one's place, as a session
// that failed.
Result<> RecordRefusedLaunch(const LaunchOptions& options, const Error& refusal);

}  // namespace safehouse
