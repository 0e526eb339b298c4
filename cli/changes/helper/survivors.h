#pragma once

#include <sys/types.h>

#include <vector>

#include "cli/changes/helper/store.h"

namespace safehouse::copy {

// The processes of a session that can still reach the copy. The warden holds the copy's lock for
// them, so this matters once it has been killed.
std::vector<pid_t> FindSurvivors(const Copy& copy);

}  // namespace safehouse::copy
