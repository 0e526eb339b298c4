#pragma once

#include <fcntl.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "lib/base/unique_fd.h"

namespace safehouse {

// Takes a session's locks on the host's files, so that programs outside the FUSE tree see them.
// Each function returns 0 or an errno value, and none waits.
class LockRelay {
 public:
  // Can be repeated from another thread until it stops answering EAGAIN.
  using Attempt = std::function<int()>;

  static Attempt WholeFile(int file, int operation);

  // Record locks belong to a process, so each `owner` gets a description of the file to itself.
  Attempt Range(uint64_t node, uint64_t owner, int file, struct flock range);
  int Test(uint64_t node, uint64_t owner, int file, struct flock& range);

  void ReleaseOwner(uint64_t node, uint64_t owner);
  // The kernel does not say when the locks of an open file description end. They end here, with
  // those of every other owner that last locked through `file`.
  void ReleaseFile(uint64_t node, int file);

 private:
  struct Holder;
  std::shared_ptr<Holder> HolderFor(uint64_t node, uint64_t owner, int file);

  std::map<std::pair<uint64_t, uint64_t>, std::shared_ptr<Holder>> holders_;
};

}  // namespace safehouse
