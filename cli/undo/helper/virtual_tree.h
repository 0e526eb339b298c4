#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cli/changes/helper/edits.h"
#include "cli/undo/helper/histories.h"

namespace safehouse::undo {

// What one path would hold.
struct Cell {
  Node node;
  // A file's bytes: these, or else those of `source`, which is in the store or in the project.
  std::optional<std::string> bytes{};
  std::string source{};
  bool is_from_project = false;
  bool is_merged = false;
  std::optional<Loss> loss{};     // in place of the bytes
  std::shared_ptr<Cell> later{};  // what a lost version would replace, which then stays
};

// A folder that undo changes: a root of a history, or the folder of a root that is a file.
struct Root {
  explicit Root(Tree opened) : tree(std::move(opened)) {}

  Tree tree;
  copy::ProjectView view{tree};
};

// The files on disk, with planned changes laid over them. Paths are absolute.
class VirtualTree {
 public:
  // Fails if its folder is gone.
  Result<> AddRoot(const std::string& path);
  // Null if the path is outside them all.
  Root* RootOf(const std::string& path);

  Result<Cell> OnDisk(const std::string& path);
  Result<Cell> At(const std::string& path);
  void Set(const std::string& path, Cell cell) { planned_.insert_or_assign(path, std::move(cell)); }
  void Unset(const std::string& path) { planned_.erase(path); }

  // `path` and all that would exist under it, by what follows `path`: "", "/a", "/a/b".
  Result<std::map<std::string, Cell>> Subtree(const std::string& path);

  Result<std::string> BytesOf(const Cell& cell, size_t limit);

  const std::map<std::string, Cell>& planned() const { return planned_; }
  std::list<Root>& roots() { return roots_; }

 private:
  Result<> AddFromDisk(const std::string& path, size_t prefix, std::map<std::string, Cell>& cells);

  std::list<Root> roots_;
  std::map<std::string, Cell> planned_;
};

}  // namespace safehouse::undo
