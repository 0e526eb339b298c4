#pragma once

#include <memory>

#include "lib/compiler/team_set.h"
#include "safehouse/v1/policies.pb.h"

// Judges policies on an imaginary machine of each platform, so the answer is the same anywhere.
namespace safehouse {

// A directory, or a file called team.toml, is checked as the whole set.
v1::CheckResponse CheckPolicyFile(const std::string& path);

v1::CheckResponse CheckTeamSet(const std::shared_ptr<const TeamSet>& set);

}  // namespace safehouse
