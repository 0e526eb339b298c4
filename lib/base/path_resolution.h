#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace safehouse {

// What one name is, without following it.
struct PathNode {
  mode_t type = 0;  // S_IFMT bits; 0 if missing
  std::string link_target;
  bool hidden = false;  // its folder may not be searched, so nobody knows
};

using PathProbe = std::function<PathNode(const std::string& path)>;

PathNode ProbeHost(const std::string& path);

// ProbeHost, asking the kernel once for each name.
class CachedHost {
 public:
  const PathNode& operator()(const std::string& path);
  void Forget() { nodes_.clear(); }

 private:
  std::unordered_map<std::string, PathNode> nodes_;
};

struct ResolvedPath {
  struct Hop {
    std::string path;
    std::string target;
  };
  std::string path;  // absolute and normal; a missing tail is kept as written
  mode_t type = 0;
  bool parent_exists = true;
  std::vector<Hop> links;  // those followed, in order
};

enum class LastLink { kFollow, kKeep };

// Resolves links as the kernel would. A relative `path` starts from `base`, which has none.
ResolvedPath ResolvePath(std::string_view path, const PathProbe& probe = ProbeHost,
                         LastLink last = LastLink::kFollow, std::string_view base = "/");

}  // namespace safehouse
