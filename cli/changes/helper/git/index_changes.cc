
#include <map>

#include "cli/changes/helper/git/update.h"
#include "lib/tree/tree.h"

namespace safehouse::copy {
namespace {

// A few small trees that repeat each other can spell out billions of paths.
constexpr size_t kMostTreeEntries = 2'000'000;
constexpr size_t kLongestTreePath = 4096;

struct TreeEntry {
  uint32_t mode = 0;
  std::string id;
  bool operator==(const TreeEntry&) const = default;
};

Result<TreeEntry> RootTreeOf(git_repository* repository, const std::string& commit_id) {
  const auto id = ParseObjectId(commit_id);
  if (!id) return TreeEntry();
  const auto commit =
      TRY(MakeGit(git_commit_lookup, git_commit_free, "read a commit", repository, &*id));
  return TreeEntry{GIT_FILEMODE_TREE, HexOf(*git_commit_tree_id(commit.get()))};
}

class TreeComparison {
 public:
  explicit TreeComparison(git_repository* repository) : repository_(repository) {}

  // The files that differ, each as it ends up.
  std::map<std::string, TreeEntry> changed;

  Result<> Compare(const std::string& path, const TreeEntry& before, const TreeEntry& after) {
    if (before == after) return {};
    if (++visited_ > kMostTreeEntries || path.size() > kLongestTreePath) {
      return Fail("the commits change too many paths, or too long a one");
    }
    if (IsLeaf(before) || IsLeaf(after)) changed[path] = IsLeaf(after) ? after : TreeEntry();
    auto old_children = TRY(ChildrenOf(before));
    auto new_children = TRY(ChildrenOf(after));
    for (const auto& [name, entry] : old_children) new_children.try_emplace(name);
    for (const auto& [name, entry] : new_children) {
      TRY(Compare(ChildPath(path, name), old_children[name], entry));
    }
    return {};
  }

 private:
  static bool IsLeaf(const TreeEntry& entry) {
    return entry.mode != 0 && entry.mode != GIT_FILEMODE_TREE;
  }

  Result<std::map<std::string, TreeEntry>> ChildrenOf(const TreeEntry& parent) const {
    std::map<std::string, TreeEntry> children;
    const auto id = ParseObjectId(parent.id);
    if (parent.mode != GIT_FILEMODE_TREE || !id) return children;
    const auto tree =
        TRY(MakeGit(git_tree_lookup, git_tree_free, "read a tree", repository_, &*id));
    for (size_t i = 0; i < git_tree_entrycount(tree.get()); ++i) {
      const git_tree_entry* entry = git_tree_entry_byindex(tree.get(), i);
      children[git_tree_entry_name(entry)] = {git_tree_entry_filemode(entry),
                                              HexOf(*git_tree_entry_id(entry))};
    }
    return children;
  }

  git_repository* repository_;
  size_t visited_ = 0;
};

}  // namespace

Result<> PlanIndexChanges(git_repository* repository, const std::string& from,
                          const std::string& to,
                          const std::function<bool(const std::string&)>& may_write,
                          v1::CopyRepositoryUpdate& update) {
  if (from == to) return {};
  if (git_repository_state(repository) != GIT_REPOSITORY_STATE_NONE) {
    return Fail("you are in the middle of a merge or rebase");
  }
  // Changed in memory only, to learn now whether it will take the entries.
  const auto index =
      TRY(MakeGit(git_repository_index, git_index_free, "read the index", repository));
  if (git_index_has_conflicts(index.get()) != 0) return Fail("your index has conflicts");
  const TreeEntry old_root = TRY(RootTreeOf(repository, from));
  const TreeEntry new_root = TRY(RootTreeOf(repository, to));
  TreeComparison comparison(repository);
  TRY(comparison.Compare("", old_root, new_root));
  for (const auto& [path, after] : comparison.changed) {
    if (!may_write(path)) {
      return Fail(Cat("the commits change ", path, ", which the session may not write"));
    }
    v1::CopyIndexUpdate* change = update.add_index();
    change->set_path(path);
    change->mutable_after()->set_mode(after.mode);
    change->mutable_after()->set_id(after.id);
    if (const git_index_entry* staged = git_index_get_bypath(index.get(), path.c_str(), 0)) {
      change->mutable_before()->set_mode(staged->mode);
      change->mutable_before()->set_id(HexOf(staged->id));
    }
  }
  return ChangeIndexInMemory(index.get(), update);
}

Result<> ChangeIndexInMemory(git_index* index, const v1::CopyRepositoryUpdate& update) {
  // Removals go first, since a file may take the place of a directory.
  for (const v1::CopyIndexUpdate& change : update.index()) {
    if (change.after().mode() == 0) git_index_remove(index, change.path().c_str(), 0);
  }
  for (const v1::CopyIndexUpdate& change : update.index()) {
    const auto id = ParseObjectId(change.after().id());
    if (!id) continue;
    git_index_entry entry{};
    entry.mode = change.after().mode();
    entry.id = *id;
    entry.path = change.path().c_str();
    TRY(CheckGit(git_index_add(index, &entry), "update the index"));
  }
  return {};
}

}  // namespace safehouse::copy
