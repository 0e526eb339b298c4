#pragma once

#include <memory>
#include <string>

#include "cli/daemon/service/service_files.h"

namespace safehouse {

// launchd or systemd, driven through its command.
class ServiceManager {
 public:
  // `search_path` is where launchctl or systemctl is looked for.
  static std::unique_ptr<ServiceManager> For(ServiceKind kind, const Locations& locations,
                                             std::string search_path);
  virtual ~ServiceManager() = default;

  // Fails, saying what to do, if this login has no such manager.
  virtual Result<> CheckPresent() const = 0;

  virtual bool IsLoaded() const = 0;
  // Starts the service now and at every login. Its files are in place.
  virtual Result<> Load() const = 0;
  // Undoes Load, while the files are still in place.
  virtual Result<> Unload() const = 0;
  // After the files are gone.
  virtual void Forget() const {}
};

}  // namespace safehouse
