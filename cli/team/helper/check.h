#pragma once

#include <memory>

#include "lib/compiler/team_set.h"
#include "safehouse/v1/policies.pb.h"

// Judges policies on an imaginary machine of each platform, so the answer is the same anywhere.
namespace safehouse {

// A directory, or a file called team.toml, is checked as the whole set.
v1::CheckResponse CheckPolicyFile(const std::string& path);

v1::CheckResponse CheckTeamSet(const std::shared_ptr<const TeamSet>& set);

v1::CompileRequest ImaginaryMachine(v1::Platform platform);
void AddOnce(google::protobuf::RepeatedPtrField<v1::Notice>& notices, v1::Notice notice);

// Warns of rules that cancel one another, or that will not do what their author meant.
void AdviseOnSet(const std::shared_ptr<const TeamSet>& set, v1::CheckResponse& report);
// Why no session can start under the set in a container with default privileges; empty if one can.
std::string ObstacleInContainer(const std::shared_ptr<const TeamSet>& set);

}  // namespace safehouse
