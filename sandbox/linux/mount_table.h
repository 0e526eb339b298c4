#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <string>
#include <string_view>

#include "lib/base/paths.h"
#include "safehouse/v1/launch.pb.h"

namespace safehouse {

// A session's mounts by path. Iterating gives each before those under it.
class MountTable {
 public:
  using Mounts = std::map<std::string, v1::Mount, std::less<>>;

  MountTable() { Add(v1::Mount::ROOT, "/", S_IFDIR); }

  void Add(v1::Mount::Kind kind, std::string_view path, mode_t type, uint64_t inode = 0) {
    v1::Mount& mount = mounts_[std::string(path)];
    mount.set_kind(kind);
    mount.set_path(std::string(path));
    mount.set_type(type);
    mount.set_inode(inode);
  }

  void RemoveAtAndBelow(std::string_view path) {
    std::erase_if(mounts_, [&](const auto& entry) { return IsWithin(entry.first, path); });
  }

  // The deepest mount at or above `path`.
  const v1::Mount& Holding(std::string_view path) const {
    for (;; path = ParentOf(path)) {
      if (const auto found = mounts_.find(path); found != mounts_.end()) return found->second;
    }
  }

  bool HasMountBelow(std::string_view path) const {
    const auto next = mounts_.upper_bound(path == "/" ? "/" : std::string(path) + "/");
    return next != mounts_.end() && IsWithin(next->first, path);
  }

  bool HasMountAtOrBelow(std::string_view path) const {
    return mounts_.contains(path) || HasMountBelow(path);
  }

  const Mounts& mounts() const { return mounts_; }

 private:
  Mounts mounts_;
};

// True if the host's own permissions already keep us out of a file, as they do from /etc/shadow.
inline bool HostForbids(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && status.st_uid != getuid() &&
         access(path.c_str(), S_ISDIR(status.st_mode) ? X_OK : R_OK) != 0;
}

inline bool IsBind(const v1::Mount& mount) {
  return mount.kind() == v1::Mount::READ_ONLY || mount.kind() == v1::Mount::WRITABLE;
}

}  // namespace safehouse
