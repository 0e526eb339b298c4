#include "cli/undo/helper/virtual_tree.h"

#include "lib/base/paths.h"

namespace safehouse::undo {

Result<> VirtualTree::AddRoot(const std::string& path) {
  const std::string folder = FileType(path) == S_IFDIR ? path : std::string(ParentOf(path));
  if (RootOf(folder) != nullptr) return {};
  // A session may have put a link in the place of a folder above it.
  Result<Tree> tree = TRY(Tree::Open("/")).Subtree(folder.substr(1));
  if (!tree) return Fail(tree.error().cause, "put that folder back where the session had it");
  roots_.emplace_back(TRY(Tree::Open(folder)));
  return {};
}

Root* VirtualTree::RootOf(const std::string& path) {
  const auto root = std::ranges::find_if(
      roots_, [&](const Root& one) { return IsWithin(path, one.tree.path()); });
  return root == roots_.end() ? nullptr : &*root;
}

Result<Cell> VirtualTree::OnDisk(const std::string& path) {
  Root* root = RootOf(path);
  if (root == nullptr) return Fail("it is outside the folders that undo covers");
  const std::string relative(RelativeTo(path, root->tree.path()));
  Cell cell{TRY(relative.empty() ? InspectAt(AT_FDCWD, path) : root->view.Inspect(relative))};
  cell.source = path;
  cell.is_from_project = true;
  return cell;
}

Result<Cell> VirtualTree::At(const std::string& path) {
  const auto found = planned_.find(path);
  return found != planned_.end() ? found->second : OnDisk(path);
}

Result<> VirtualTree::AddFromDisk(const std::string& path, size_t prefix,
                                  std::map<std::string, Cell>& cells) {
  const Cell& cell = cells[path.substr(prefix)] = TRY(OnDisk(path));
  if (!IsDirectory(cell.node)) return {};
  Root& root = *RootOf(path);
  const std::set<std::string>* names =
      TRY(root.view.NamesIn(std::string(RelativeTo(path, root.tree.path()))));
  for (const std::string& name : *names) TRY(AddFromDisk(JoinPath(path, name), prefix, cells));
  return {};
}

Result<std::map<std::string, Cell>> VirtualTree::Subtree(const std::string& path) {
  std::map<std::string, Cell> cells;
  TRY(AddFromDisk(path, path.size(), cells));
  for (auto at = planned_.lower_bound(path); at != planned_.end() && at->first.starts_with(path);
       ++at) {
    if (IsWithin(at->first, path)) cells[at->first.substr(path.size())] = at->second;
  }
  std::erase_if(cells, [](const auto& entry) { return !Exists(entry.second.node); });
  return cells;
}

Result<std::string> VirtualTree::BytesOf(const Cell& cell, size_t limit) {
  if (cell.bytes) return *cell.bytes;
  if (!cell.is_from_project) return ReadFile(cell.source, limit);
  const Tree& tree = RootOf(cell.source)->tree;
  return tree.Read(RelativeTo(cell.source, tree.path()), limit);
}

}  // namespace safehouse::undo
