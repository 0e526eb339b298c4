#include "sandbox/warden/fuse/lock_relay.h"

#include <sys/file.h>

#include "lib/base/files.h"
#include "lib/base/proc_text.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

int AccessOf(int file) { return fcntl(file, F_GETFL) & O_ACCMODE; }

void CopyReadLocks(int from, int to) {
  const std::string listing = ReadFile(Cat("/proc/self/fdinfo/", from)).value_or("");
  for (const LockedRange& held : DescriptionLocksIn(listing)) {
    struct flock range {};
    range.l_type = F_RDLCK;
    range.l_start = held.start;
    range.l_len = held.length;
    fcntl(to, F_OFD_SETLK, &range);
  }
}

}  // namespace

LockRelay::Attempt LockRelay::WholeFile(int file, int operation) {
  const auto held = std::make_shared<UniqueFd>(fcntl(file, F_DUPFD_CLOEXEC, 0));
  return [held, operation] { return flock(held->get(), operation | LOCK_NB) == 0 ? 0 : errno; };
}

struct LockRelay::Holder {
  // Closing is not enough where the description is the file's own.
  ~Holder() {
    struct flock all {};
    all.l_type = F_UNLCK;
    fcntl(description.get(), F_OFD_SETLK, &all);
  }

  UniqueFd description;
  int last_file = -1;
};

std::shared_ptr<LockRelay::Holder> LockRelay::HolderFor(uint64_t node, uint64_t owner, int file) {
  std::shared_ptr<Holder>& holder = holders_[{node, owner}];
  const int needed = AccessOf(file) == O_RDONLY ? O_RDONLY : O_RDWR;
  if (!holder || (needed == O_RDWR && AccessOf(holder->description.get()) == O_RDONLY)) {
    auto fresh = std::make_shared<Holder>();
    // Nothing is written through it, and the kernel has checked the lock against the caller's mode.
    fresh->description.Reset(open(Cat("/proc/self/fd/", file).c_str(), needed | O_CLOEXEC));
    // The file's mode can forbid what its descriptor may do.
    if (!fresh->description) fresh->description.Reset(fcntl(file, F_DUPFD_CLOEXEC, 0));
    if (holder) CopyReadLocks(holder->description.get(), fresh->description.get());
    holder = std::move(fresh);
  }
  holder->last_file = file;
  return holder;
}

LockRelay::Attempt LockRelay::Range(uint64_t node, uint64_t owner, int file, struct flock range) {
  range.l_pid = 0;
  return [holder = HolderFor(node, owner, file), range] {
    return fcntl(holder->description.get(), F_OFD_SETLK, &range) == 0 ? 0 : errno;
  };
}

int LockRelay::Test(uint64_t node, uint64_t owner, int file, struct flock& range) {
  range.l_pid = 0;
  const auto holder = holders_.find({node, owner});
  const int description = holder == holders_.end() ? file : holder->second->description.get();
  const int code = fcntl(description, F_OFD_GETLK, &range) == 0 ? 0 : errno;
  range.l_pid = std::max(range.l_pid, 0);
  return code;
}

void LockRelay::ReleaseOwner(uint64_t node, uint64_t owner) { holders_.erase({node, owner}); }

void LockRelay::ReleaseFile(uint64_t node, int file) {
  for (auto at = holders_.lower_bound({node, 0});
       at != holders_.end() && at->first.first == node;) {
    at = at->second->last_file == file ? holders_.erase(at) : std::next(at);
  }
}

}  // namespace safehouse
