#pragma once

#include <cstdint>

// The order of policies. A deny yields only to a later layer that names the denied path or
// something under it. Repeatable options add their position to the first number of their range.
namespace safehouse::layer {

inline constexpr uint32_t kBase = 1000;
inline constexpr uint32_t kToolchains = 2000;
inline constexpr uint32_t kFeatures = 3000;
inline constexpr uint32_t kAgent = 4000;
// What the client derives: the working directory, its git directories, the command's own files.
inline constexpr uint32_t kWorkdir = 5000;
inline constexpr uint32_t kTeamDefaults = 6000;
inline constexpr uint32_t kUser = 7000;
inline constexpr uint32_t kProject = 8000;
inline constexpr uint32_t kEnvironment = 9000;
inline constexpr uint32_t kPolicyOptions = 10000;
inline constexpr uint32_t kFlags = 11000;
inline constexpr uint32_t kAppendedProfiles = 12000;
inline constexpr uint32_t kLiveGrants = 1000000;
inline constexpr uint32_t kLocked = 2000000;

}  // namespace safehouse::layer
