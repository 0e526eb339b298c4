#include <sys/inotify.h>

#include <array>

#include "daemon/server/removal_watch.h"

namespace safehouse {

Result<RemovalWatch> RemovalWatch::Open(const std::string& directory) {
  RemovalWatch watch;
  watch.events_.Reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  constexpr uint32_t kRemovals = IN_DELETE | IN_MOVED_FROM | IN_DELETE_SELF | IN_MOVE_SELF;
  if (!watch.events_ || inotify_add_watch(watch.events_.get(), directory.c_str(), kRemovals) < 0) {
    return FailWithErrno("cannot watch", directory);
  }
  return watch;
}

void RemovalWatch::Drain() const {
  std::array<char, 4096> events;
  while (read(events_.get(), events.data(), events.size()) > 0) {
  }
}

}  // namespace safehouse
