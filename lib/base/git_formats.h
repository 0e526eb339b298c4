#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Git's small formats: what its plumbing commands print, its pointer files and its URLs.
namespace safehouse {

// Takes one answer of `git cat-file --batch` off the front of `output`. Absent unless it is a
// whole blob.
std::optional<std::string_view> TakeGitBlob(std::string_view& output);

// The path that a `.git` file, or a worktree's `gitdir`, gives after `prefix`; empty if none. As in
// git, blanks and line breaks are part of it, except for the line breaks at its end.
std::string_view GitPointerIn(std::string_view content, std::string_view prefix = "gitdir: ");

// In a remote's URL, the first colon outside the brackets of an IPv6 address, or npos.
size_t FindColonAfterHost(std::string_view text);

struct GitTreeEntry {
  std::string path;
  bool is_plain_file = false;  // only then are the others set
  std::string object{};
  size_t size = 0;
};

// From `git ls-tree -z --long`.
std::vector<GitTreeEntry> ParseGitTree(std::string_view listing);

}  // namespace safehouse
