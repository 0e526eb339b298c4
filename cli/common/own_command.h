#pragma once

#include <string>

#include "lib/base/result.h"

namespace safehouse {

// An absolute path to this program that is fit to be saved in a configuration file. Where PATH has
// a link to it, that is the one, since a package manager moves the link's target on an upgrade.
Result<std::string> LastingOwnPath();

}  // namespace safehouse
