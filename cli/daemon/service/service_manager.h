#pragma once

#include <string>

#include "cli/daemon/service/service_files.h"

namespace safehouse {

// launchd or systemd, driven through its command.
class ServiceManager {
 public:
  // `search_path` is where launchctl or systemctl is looked for.
  ServiceManager(ServiceKind kind, const Locations& locations, std::string search_path);

  // Fails, saying what to do, if this login has no such manager.
  Result<> CheckPresent() const;

  bool IsLoaded() const;
  // Starts the service now and at every login. Its files are in place.
  Result<> Load() const;
  // Undoes Load, while the files are still in place.
  Result<> Unload() const;
  // After the files are gone.
  void Forget() const;

 private:
  Result<> Run(Strings words) const;

  bool is_launchd_;
  std::string search_path_;
  std::string name_;
  std::string plist_;
  std::string domain_;
};

// Starting the daemon at login.

// These two return false if there was nothing to do.
Result<bool> InstallService(const ServiceManager& manager, const std::vector<ServiceFile>& files,
                            const Locations& locations);
Result<bool> UninstallService(const ServiceManager& manager, const Strings& paths);

// The daemon's path in a form that survives an upgrade: Homebrew removes each version's folder.
std::string LastingProgramPath(const std::string& program);

}  // namespace safehouse
