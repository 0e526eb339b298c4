#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/platform.h"
#include "lib/base/result.h"
#include "lib/ipc/locations.h"

namespace safehouse {

enum class ServiceKind : uint8_t { kLaunchd, kSystemd };

inline constexpr ServiceKind kLocalServiceKind =
    kIsDarwin ? ServiceKind::kLaunchd : ServiceKind::kSystemd;

struct ServiceFile {
  std::string path;
  std::string content;
};

// Every file that we write says this; a file that does not is the user's, and is left alone.
inline constexpr std::string_view kServiceFileMark = "Managed by Safehouse";

// The launchd label, or the stem of the systemd units. Each state directory has its own.
std::string ServiceName(ServiceKind kind, const Locations& locations);

// The agent's plist, or the socket unit and then the service unit.
Strings ServicePaths(ServiceKind kind, const Locations& locations);

Result<std::vector<ServiceFile>> RenderServiceFiles(ServiceKind kind, const Locations& locations,
                                                    const std::string& daemon_program);

}  // namespace safehouse
