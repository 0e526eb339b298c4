#pragma once

#include "cli/daemon/service/service_manager.h"

// Starting the daemon at login.
namespace safehouse {

// These two return false if there was nothing to do.
Result<bool> InstallService(const ServiceManager& manager, const std::vector<ServiceFile>& files,
                            const Locations& locations);
Result<bool> UninstallService(const ServiceManager& manager, const Strings& paths);

// The daemon's path in a form that survives an upgrade: Homebrew removes each version's folder.
std::string LastingProgramPath(const std::string& program);

}  // namespace safehouse
