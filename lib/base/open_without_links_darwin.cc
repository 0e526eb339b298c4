#include <fcntl.h>

#include "lib/base/open_without_links.h"

namespace safehouse {

UniqueFd OpenWithoutLinks(const std::string& path, int flags) {
  return UniqueFd(open(path.c_str(), flags | O_NOFOLLOW_ANY | O_CLOEXEC));
}

}  // namespace safehouse
