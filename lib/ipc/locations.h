#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/strings.h"

namespace safehouse {

// Where one user's Safehouse keeps things. All absolute.
struct Locations {
  std::string home;  // links resolved
  std::string config_directory;
  std::string state_directory;
  std::string default_state_directory;  // what it would be without SAFEHOUSE_STATE_DIR
};

// The program that holds every command but `run`.
inline constexpr std::string_view kCommandsProgram = "safehouse-cli";

// From HOME, XDG_CONFIG_HOME, XDG_STATE_HOME and SAFEHOUSE_STATE_DIR. Creates nothing.
Result<Locations> FindLocations();

// The path of a sibling program: "safehoused" or one under libexec, such as "safehouse-warden".
Result<std::string> FindOwnProgram(std::string_view name);

// The directory that holds our bin/ and libexec/.
Result<std::string> InstallPrefix();

// A daemon with a state directory of its own announces it in the default one, so that every
// session, whichever daemon it belongs to, can be kept out of it.
Result<> RegisterStateDirectory(const Locations& locations);
Strings KnownStateDirectories(const Locations& locations);

inline constexpr std::string_view kProjectPolicyName = ".safehouse.toml";
inline constexpr std::string_view kUserPolicyName = "policy.toml";

// Root-owned files that enrol a machine in a team.
std::string_view MachineConfigDirectory();

// A file that marks the state directory of `doctor`'s trials. Their refusals are staged, and their
// HOME is not the user's, so its daemon exports nothing.
inline constexpr std::string_view kDoctorsMark = "doctor";

}  // namespace safehouse
