#include "lib/base/path_resolution.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

constexpr size_t kMaxLinks = 40;  // the kernel's own limit

}  // namespace

PathNode ProbeHost(const std::string& path) {
  PathNode node{FileType(path), {}};
  node.hidden = node.type == 0 && errno == EACCES;
  if (node.type == S_IFLNK) node.link_target = ReadLink(path).value_or("");
  return node;
}

const PathNode& CachedHost::operator()(const std::string& path) {
  const auto [entry, is_new] = nodes_.try_emplace(path);
  if (is_new) entry->second = ProbeHost(path);
  return entry->second;
}

ResolvedPath ResolvePath(std::string_view path, const PathProbe& probe, LastLink last,
                         std::string_view base) {
  ResolvedPath resolved{std::string(path.starts_with('/') ? "/" : base), S_IFDIR, true, {}};
  std::string rewritten;
  while (!path.empty()) {
    const size_t slash = std::min(path.find('/'), path.size());
    const std::string_view name = path.substr(0, slash);
    path.remove_prefix(name.empty() ? 1 : slash);
    if (name.empty() || name == ".") continue;
    if (resolved.type != S_IFDIR) {
      return {NormalizePath(Cat(name, path), resolved.path), 0, false, std::move(resolved.links)};
    }
    const size_t parent_size = resolved.path.size();
    if (name == "..") {
      resolved.path.resize(ParentOf(resolved.path).size());
      continue;
    }
    resolved.path.append(parent_size > 1 ? "/" : "").append(name);
    PathNode node = probe(resolved.path);
    resolved.type = node.type;
    if (node.type != S_IFLNK || (path.empty() && last == LastLink::kKeep)) continue;
    if (node.link_target.empty() || resolved.links.size() == kMaxLinks) {
      return {resolved.path, 0, false, std::move(resolved.links)};
    }
    resolved.links.push_back({resolved.path, node.link_target});
    resolved.path.resize(node.link_target.starts_with('/') ? 1 : parent_size);
    resolved.type = S_IFDIR;
    rewritten = Cat(node.link_target, path);
    path = rewritten;
  }
  return resolved;
}

}  // namespace safehouse
