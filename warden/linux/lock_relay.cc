#include "warden/linux/lock_relay.h"

#include <sys/file.h>

#include "common/strings.h"

namespace safehouse {

LockRelay::Attempt LockRelay::WholeFile(int file, int operation) {
  const auto held = std::make_shared<UniqueFd>(fcntl(file, F_DUPFD_CLOEXEC, 0));
  return [held, operation] { return flock(held->get(), operation | LOCK_NB) == 0 ? 0 : errno; };
}

std::shared_ptr<UniqueFd> LockRelay::DescriptionFor(uint64_t node, uint64_t owner, int file) {
  std::shared_ptr<UniqueFd>& description = descriptions_[{node, owner}];
  if (description) return description;
  // Nothing is written through it, and the kernel has checked the lock against the caller's mode.
  const std::string path = Cat("/proc/self/fd/", file);
  const bool may_write = (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
  description =
      std::make_shared<UniqueFd>(open(path.c_str(), (may_write ? O_RDWR : O_RDONLY) | O_CLOEXEC));
  return description;
}

LockRelay::Attempt LockRelay::Range(uint64_t node, uint64_t owner, int file, struct flock range) {
  range.l_pid = 0;
  return [held = DescriptionFor(node, owner, file), range] {
    return fcntl(held->get(), F_OFD_SETLK, &range) == 0 ? 0 : errno;
  };
}

int LockRelay::Test(uint64_t node, uint64_t owner, int file, struct flock& range) {
  range.l_pid = 0;
  const int code =
      fcntl(DescriptionFor(node, owner, file)->get(), F_OFD_GETLK, &range) == 0 ? 0 : errno;
  range.l_pid = std::max(range.l_pid, 0);
  return code;
}

void LockRelay::ReleaseOwner(uint64_t node, uint64_t owner) { descriptions_.erase({node, owner}); }

void LockRelay::ReleaseNode(uint64_t node) {
  descriptions_.erase(descriptions_.lower_bound({node, 0}),
                      descriptions_.lower_bound({node + 1, 0}));
}

}  // namespace safehouse
