#pragma once

#include <string>
#include <string_view>

#include "sandbox/resolve/git_settings.h"

// Reads ssh's configuration without running ssh, which would run what `Match exec` names.
namespace safehouse {

// The files that one line names if it is an `Include`. A relative one starts at `folder`.
Strings SshIncludesOf(std::string_view line, std::string_view folder, std::string_view home);

struct SshDestination {
  std::string host;  // each is empty where the configuration does not set it
  std::string port;
};

// Follows `Host` and `Include`. A `Match` block counts only if it is `Match all`.
SshDestination FindSshDestination(const std::string& alias, const std::string& home,
                                  const SettingsReader& read);

}  // namespace safehouse
