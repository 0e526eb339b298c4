#pragma once

#include "sandbox/launch/launch.h"

namespace safehouse {

// Rules and masks go by exact name. Where the file system ignores letter case, as a Windows drive
// or a folder that Docker Desktop shares does, `.ENV` leads round one for `.env`.
//
// Refuses a deny that someone wrote for such a place. For a built-in one, takes away the guarantees
// that rest on names, and warns.
Result<> AccountForLetterCase(const ResolvedPolicy& resolution, Guarantees& guarantees);

}  // namespace safehouse
