#include <sys/event.h>

#include "daemon/server/removal_watch.h"
#include "lib/base/files.h"

namespace safehouse {

Result<RemovalWatch> RemovalWatch::Open(const std::string& directory) {
  RemovalWatch watch;
  watch.directory_ = TRY(OpenFile(directory, O_EVTONLY | O_DIRECTORY));
  watch.events_.Reset(kqueue());
  struct kevent change {};
  change.ident = static_cast<uintptr_t>(watch.directory_.get());
  change.filter = EVFILT_VNODE;
  change.flags = EV_ADD | EV_CLEAR;
  change.fflags = NOTE_WRITE | NOTE_DELETE | NOTE_RENAME | NOTE_REVOKE;
  if (!watch.events_ || kevent(watch.events_.get(), &change, 1, nullptr, 0, nullptr) != 0) {
    return FailWithErrno("cannot watch", directory);
  }
  return watch;
}

void RemovalWatch::Drain() const {
  const timespec at_once{};
  struct kevent event {};
  while (kevent(events_.get(), nullptr, 0, &event, 1, &at_once) > 0) {
  }
}

}  // namespace safehouse
