#include "lib/base/open_descriptors.h"

#include "lib/base/files.h"

namespace safehouse {

// This allocates, which the C libraries of both systems permit after a fork.
void CloseListedDescriptorsFrom(int first) {
  const auto listed = ListDirectory("/dev/fd");
  if (!listed) {
    for (int fd = first, end = getdtablesize(); fd < end; ++fd) close(fd);
    return;
  }
  for (const DirectoryEntry& entry : *listed) {
    const auto fd = static_cast<int>(ParseInteger(entry.name).value_or(-1));
    if (fd >= first) close(fd);
  }
}

}  // namespace safehouse
