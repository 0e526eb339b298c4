#include "client/launch/git_layout.h"

#include <set>

#include "common/files.h"
#include "common/paths.h"
#include "core/resolve.h"
#include "sandbox/git_config.h"

namespace safehouse {
namespace {

// The path that the first line of `file` gives after `prefix`; empty if there is none.
std::string ReadPointer(const std::string& file, std::string_view prefix) {
  if (FileType(file) != S_IFREG) return {};
  const std::string text = ReadFile(file, 8192).value_or("");
  const std::vector<std::string_view> lines = SplitLines(text);
  if (lines.empty() || !lines[0].starts_with(prefix)) return {};
  return ResolvePath(lines[0].substr(prefix.size()), ProbeHost, LastLink::kFollow, ParentOf(file))
      .path;
}

// The git directory that `worktree` and its entry in `<common>/worktrees` agree on.
std::string CommonDirectoryOf(const std::string& worktree) {
  const std::string pointer = JoinPath(worktree, ".git");
  const std::string entry = ReadPointer(pointer, "gitdir: ");
  if (entry.empty() || IsWithin(entry, worktree) || BaseName(ParentOf(entry)) != "worktrees" ||
      ReadPointer(JoinPath(entry, "gitdir"), "") != pointer) {
    return {};
  }
  std::string common(ParentOf(ParentOf(entry)));
  const bool is_repository =
      FileType(JoinPath(common, "HEAD")) == S_IFREG && FileType(JoinPath(common, "objects")) != 0;
  return is_repository ? common : "";
}

std::string SubmoduleDirectoryOf(const std::string& checkout) {
  std::string directory = ReadPointer(JoinPath(checkout, ".git"), "gitdir: ");
  if (directory.empty()) return {};
  const auto worktree =
      FindGitSetting(ReadGitConfig(JoinPath(directory, "config")), "core.worktree");
  const bool points_back =
      worktree && ResolvePath(*worktree, ProbeHost, LastLink::kFollow, directory).path == checkout;
  return points_back && FileType(JoinPath(directory, "objects")) != 0 ? directory : "";
}

Strings WorktreesOf(const std::string& common) {
  Strings worktrees;
  if (BaseName(common) == ".git") worktrees.emplace_back(ParentOf(common));
  const std::string entries = JoinPath(common, "worktrees");
  for (const DirectoryEntry& entry :
       ListDirectory(entries).value_or(std::vector<DirectoryEntry>())) {
    const std::string pointer = ReadPointer(Cat(entries, "/", entry.name, "/gitdir"), "");
    const std::string worktree(ParentOf(pointer));
    if (!pointer.empty() && CommonDirectoryOf(worktree) == common) worktrees.push_back(worktree);
  }
  return worktrees;
}

}  // namespace

GitLayout FindGitLayout(const std::string& root) {
  GitLayout layout;
  const std::string dot_git = JoinPath(root, ".git");
  const mode_t type = FileType(dot_git);
  layout.has_pointer_file = type == S_IFREG || type == S_IFLNK;
  if (type == S_IFDIR) layout.common_directory = dot_git;
  if (type == S_IFREG) layout.common_directory = CommonDirectoryOf(root);
  if (type == S_IFREG && layout.common_directory.empty()) {
    layout.common_directory = SubmoduleDirectoryOf(root);
  }
  if (layout.common_directory.empty()) {
    layout.unconfirmed_directory =
        type == S_IFLNK ? ResolvePath(dot_git).path : ReadPointer(dot_git, "gitdir: ");
    return layout;
  }
  layout.sibling_worktrees = WorktreesOf(layout.common_directory);
  std::erase_if(layout.sibling_worktrees,
                [&](const std::string& worktree) { return IsWithin(worktree, root); });
  return layout;
}

Strings FindEnclosingRepositories(const Strings& paths, std::string_view home) {
  Strings roots;
  std::set<std::string_view> visited;
  for (std::string_view path : paths) {
    for (; !path.empty() && !IsWithin(home, path) && visited.insert(path).second;
         path = ParentOf(path)) {
      if (FileType(JoinPath(path, ".git")) != 0) roots.emplace_back(path);
    }
  }
  return roots;
}

}  // namespace safehouse
