#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/ipc/locations.h"

namespace safehouse {

// A change that `setup` shows, and makes after a yes.
struct Offer {
  std::string kind;     // "policy", "shell", "notifications" or "login"
  std::string purpose;  // "To confine agents by default in bash"
  std::string file;
  std::string text;  // what would be added
  std::function<Result<>()> make;
  std::string risk{};  // if set, --yes is not enough
};

// For each shell that the user has, unless it calls `shell-init` already.
Result<std::vector<Offer>> ShellOffers(const Locations& locations);

// Nothing if there is no desktop, or if the user's policy has a table [ask] already.
Result<std::vector<Offer>> NotificationOffers(const Locations& locations);

// Nothing if the daemon starts at login already, or if this login has no service manager.
Result<std::vector<Offer>> LoginOffers(const Locations& locations);

}  // namespace safehouse
