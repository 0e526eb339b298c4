#pragma once

#include <string>
#include <string_view>

#include "safehouse/v1/policy.pb.h"

namespace safehouse {

// Moves this process into a new cgroup with the session's limits on memory and processes, and
// returns its folder. Empty if there is no such limit, or the user has been delegated no cgroup
// that can hold it.
std::string EnterLimitedCgroup(const v1::Limits& limits, std::string_view session);

}  // namespace safehouse
