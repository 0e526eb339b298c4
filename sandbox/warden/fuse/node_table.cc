#include "sandbox/warden/fuse/node_table.h"

#include "lib/base/file_times.h"
#include "lib/base/paths.h"

namespace safehouse {

std::optional<std::string> NodeTable::PathOf(Id id) const {
  if (id == kRoot) return "/";
  const auto node = nodes_.find(id);
  if (node == nodes_.end()) return std::nullopt;
  const std::optional<std::string> parent = PathOf(node->second.parent);
  return parent ? std::optional(JoinPath(*parent, node->second.name)) : std::nullopt;
}

NodeTable::Node* NodeTable::Find(Id parent, const std::string& name) {
  const auto child = children_.find({parent, name});
  return child == children_.end() ? nullptr : &nodes_[child->second];
}

NodeTable::Id NodeTable::Detach(Id parent, const std::string& name) {
  const auto child = children_.find({parent, name});
  if (child == children_.end()) return 0;
  const Id id = child->second;
  nodes_[id].parent = 0;
  children_.erase(child);
  return id;
}

void NodeTable::Attach(Id id, Id parent, const std::string& name) {
  if (id == 0) return;
  nodes_[id].parent = parent;
  nodes_[id].name = name;
  children_[{parent, name}] = id;
}

NodeTable::Id NodeTable::Remember(Id parent, const std::string& name, const struct stat& status,
                                  bool keep) {
  Id id = Detach(parent, name);
  const mode_t type = status.st_mode & S_IFMT;
  const bool same =
      id != 0 && nodes_[id].type == type &&
      (keep || type == S_IFDIR || nodes_[id].inode == status.st_ino) &&
      // A new link can get its predecessor's inode number, and the kernel has the old target.
      (type != S_IFLNK || nodes_[id].cached_version == ChangeTimeMicros(status));
  if (!same) id = next_++;
  Attach(id, parent, name);
  Node& node = nodes_[id];
  node.inode = status.st_ino;
  node.type = type;
  if (type == S_IFLNK) node.cached_version = ChangeTimeMicros(status);
  ++node.lookups;
  return id;
}

UniqueFd NodeTable::Forget(Id id, uint64_t lookups) {
  const auto node = nodes_.find(id);
  if (id == kRoot || node == nodes_.end()) return {};
  node->second.lookups -= std::min(lookups, node->second.lookups);
  if (node->second.lookups > 0) return {};
  if (node->second.parent != 0) children_.erase({node->second.parent, node->second.name});
  return std::move(nodes_.extract(node).mapped().remains);
}

void NodeTable::Unlink(Id parent, const std::string& name) { Detach(parent, name); }

void NodeTable::Rename(Id parent, const std::string& name, Id new_parent,
                       const std::string& new_name, bool exchange) {
  const Id moved = Detach(parent, name);
  const Id replaced = Detach(new_parent, new_name);
  Attach(moved, new_parent, new_name);
  if (exchange) Attach(replaced, parent, name);
}

}  // namespace safehouse
