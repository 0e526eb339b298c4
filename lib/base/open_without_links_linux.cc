#include <fcntl.h>

#include "lib/base/open_beneath_linux.h"
#include "lib/base/open_without_links.h"

namespace safehouse {

UniqueFd OpenWithoutLinks(const std::string& path, int flags) {
  const UniqueFd root(open("/", O_PATH | O_CLOEXEC));
  return OpenBeneath(root.get(), path, flags);
}

}  // namespace safehouse
