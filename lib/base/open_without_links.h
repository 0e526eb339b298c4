#pragma once

#include <string>

#include "lib/base/unique_fd.h"

namespace safehouse {

// Opens an absolute path. It fails if any name on the way is a link.
UniqueFd OpenWithoutLinks(const std::string& path, int flags);

}  // namespace safehouse
