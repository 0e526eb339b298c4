#include "sandbox/resolve/git_layout.h"

#include "lib/base/files.h"
#include "lib/base/git_formats.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "sandbox/guard/git_config.h"

namespace safehouse {
namespace {

// The path that `file` gives after `prefix`; empty if there is none.
std::string ReadPointer(const std::string& file, std::string_view prefix,
                        const PathProbe& probe = ProbeHost) {
  if (probe(file).type != S_IFREG) return {};
  // Git's own limit.
  const std::string text = ReadFile(file, kMebibyte).value_or("");
  const std::string_view path = GitPointerIn(text, prefix);
  return path.empty() ? "" : ResolvePath(path, probe, LastLink::kFollow, ParentOf(file)).path;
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
  }
  return layout;
}

Strings WorktreesOf(const GitLayout& layout) {
  Strings worktrees;
  const std::string& common = layout.common_directory;
  if (common.empty()) return worktrees;
  if (BaseName(common) == ".git") worktrees.emplace_back(ParentOf(common));
  CachedHost host;
  const PathProbe probe = std::ref(host);
  for (const DirectoryEntry& listed :
       ListDirectory(JoinPath(common, "worktrees")).value_or(std::vector<DirectoryEntry>())) {
    const std::string entry = Cat(common, "/worktrees/", listed.name);
    const std::string pointer = ReadPointer(entry + "/gitdir", "", probe);
    if (BaseName(pointer) == ".git" && !IsWithin(entry, ParentOf(pointer)) &&
        ReadPointer(pointer, "gitdir: ", probe) == entry) {
      worktrees.emplace_back(ParentOf(pointer));
    }
  }
  return worktrees;
}

Strings RemoteUrls(const GitLayout& layout) {
  Strings urls;
  if (layout.common_directory.empty()) return urls;
  for (const GitSetting& setting : ReadGitConfig(JoinPath(layout.common_directory, "config"))) {
    if (setting.section == "remote" && (setting.name == "url" || setting.name == "pushurl")) {
      urls.push_back(setting.value);
    }
  }
  return urls;
}

Strings SubmoduleUrls(const std::string& root, const Strings& remotes) {
  constexpr size_t kMostSubmodules = 200;
  Strings urls;
  for (const GitSetting& setting :
       remotes.empty() ? GitConfig() : ReadGitConfig(JoinPath(root, ".gitmodules"))) {
    if (setting.section != "submodule" || setting.name != "url" || urls.size() == kMostSubmodules)
      continue;
    std::string_view url = setting.value;
    std::string base =
        url.starts_with('.') ? remotes[0] + (remotes[0].ends_with('/') ? "" : "/") : "";
    for (; url.starts_with("../") && base.size() > 1; url.remove_prefix(3))
      base.resize(base.find_last_of("/:", base.size() - 2) + 1);
    urls.push_back(Cat(base, url.substr(url.starts_with("./") ? 2 : 0)));
  }
  return urls;
}

}  // namespace safehouse
