#pragma once

#include <sys/stat.h>

#include <map>

namespace safehouse {

// Sockets that a library has taken over, and closes without saying so. Holding a duplicate would
// keep each open, so they are known by number and inode.
class LentSockets {
 public:
  void Note(int socket) { inodes_[socket] = InodeOf(socket); }

  bool AnyOpen() {
    std::erase_if(inodes_, [](const auto& lent) {
      return lent.second == 0 || InodeOf(lent.first) != lent.second;
    });
    return !inodes_.empty();
  }

 private:
  static ino_t InodeOf(int socket) {
    struct stat status {};
    return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
  }

  std::map<int, ino_t> inodes_;
};

}  // namespace safehouse
