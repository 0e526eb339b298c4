#pragma once

#include <fcntl.h>

#include <string_view>

#include "lib/base/unique_fd.h"

namespace safehouse {

// Opens `path` under `directory`, through no link. A link at the end is opened itself by O_PATH,
// and refused by anything else. A leading slash is ignored.
UniqueFd OpenBeneath(int directory, std::string_view path, int flags = O_PATH, mode_t mode = 0);

}  // namespace safehouse
