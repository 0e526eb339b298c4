#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

// Apple's sandbox calls, which no public header declares.
namespace safehouse {

// Confines the calling process, and all that it starts, for good.
Result<> ApplySeatbeltProfile(const std::string& profile);

// True if some profile, ours or not, confines the calling process.
bool IsUnderSeatbelt();

// The live processes under that session's profile, wherever they have been reparented.
std::vector<pid_t> ProcessesOfSession(std::string_view session);

}  // namespace safehouse
