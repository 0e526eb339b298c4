#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads what git's plumbing commands print.
namespace safehouse {

// Takes one answer of `git cat-file --batch` off the front of `output`. Absent unless it is a
// whole blob.
std::optional<std::string_view> TakeGitBlob(std::string_view& output);

struct GitTreeEntry {
  std::string path;
  bool is_plain_file = false;  // only then are the others set
  std::string object{};
  size_t size = 0;
};

// From `git ls-tree -z --long`.
std::vector<GitTreeEntry> ParseGitTree(std::string_view listing);

}  // namespace safehouse
