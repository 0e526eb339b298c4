#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/base/unique_fd.h"

namespace safehouse {

// The names that the kernel knows in the FUSE tree. A node stands for a name, so that a verdict is
// always about the path that the session used.
class NodeTable {
 public:
  using Id = uint64_t;
  static constexpr Id kRoot = 1;

  struct Node {
    Id parent = 0;  // 0 once the name is gone
    std::string name;
    uint64_t lookups = 0;
    ino_t inode = 0;
    mode_t type = 0;
    int64_t cached_version = 0;      // the change time of the content that the kernel has cached
    std::optional<off_t> lent_size;  // as the kernel may still believe it to be
    int64_t lent_version = 0;
    std::vector<int> open_files;
    UniqueFd remains;  // of what the session has removed and may still be using
  };

  NodeTable() { nodes_[kRoot] = {}; }

  // Empty once the name, or a folder above it, is gone.
  std::optional<std::string> PathOf(Id id) const;
  Node& At(Id id) { return nodes_[id]; }
  Node* Find(Id parent, const std::string& name);

  // Counts one lookup. A file that the host has replaced gets a new node, unless `keep` is set.
  Id Remember(Id parent, const std::string& name, const struct stat& status, bool keep);
  // Returns the remains of a node that ends, since closing them can be slow.
  UniqueFd Forget(Id id, uint64_t lookups);
  void Unlink(Id parent, const std::string& name);
  void Rename(Id parent, const std::string& name, Id new_parent, const std::string& new_name,
              bool exchange);

 private:
  Id Detach(Id parent, const std::string& name);
  void Attach(Id id, Id parent, const std::string& name);

  std::unordered_map<Id, Node> nodes_;
  std::map<std::pair<Id, std::string>, Id> children_;
  Id next_ = kRoot + 1;
};

}  // namespace safehouse
