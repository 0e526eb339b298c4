#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

const PathNode& ResolvedPolicy::Probe(const std::string& path) const {
  const PathNode& node = redirects_.empty() ? host_(path) : host_(HostPath(redirects_, path));
  if (node.hidden) unsearchable_.emplace(ParentOf(path));
  return node;
}

// Hundreds of rules share a few folders, and several steps ask about each rule.
const ResolvedPath& ResolvedPolicy::Followed(std::string_view path) const {
  auto known = followed_.find(path);
  if (known == followed_.end()) known = followed_.emplace(path, Resolve(path)).first;
  return known->second;
}

bool ResolvedPolicy::LacksFolder(std::string_view path) const {
  const ResolvedPath& folder = Followed(ParentOf(path));
  return folder.type == 0 && folder.links.empty();
}

ResolvedPath ResolvedPolicy::Resolve(std::string_view path, LastLink last) const {
  const PathProbe probe = [this](const std::string& name) { return Probe(name); };
  const std::string_view parent = ParentOf(path);
  if (parent == "/" || path.ends_with('/')) return ResolvePath(path, probe, last);
  const ResolvedPath& folder = Followed(parent);
  if (folder.type != S_IFDIR)
    return {JoinPath(folder.path, BaseName(path)), 0, false, folder.links};
  ResolvedPath resolved = ResolvePath(BaseName(path), probe, last, folder.path);
  resolved.links.insert(resolved.links.begin(), folder.links.begin(), folder.links.end());
  return resolved;
}

void ResolvedPolicy::ForgetProbes() const {
  host_.Forget();
  followed_.clear();
}

}  // namespace safehouse
