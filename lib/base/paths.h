#pragma once

#include <string>
#include <string_view>
#include <vector>

// Path arithmetic that never touches the file system. Unless a function says otherwise, paths are
// absolute and normal: no ".", "..", doubled or trailing slash.
namespace safehouse {

// True if `path` is `root` or lies under it.
bool IsWithin(std::string_view path, std::string_view root);
bool IsStrictlyWithin(std::string_view path, std::string_view root);

// What follows `root` in `path`, with no leading slash. Requires IsWithin(path, root).
std::string_view RelativeTo(std::string_view path, std::string_view root);

// The parent of "/" is "/".
std::string_view ParentOf(std::string_view path);
std::string_view BaseName(std::string_view path);
std::string JoinPath(std::string_view directory, std::string_view relative);
std::vector<std::string_view> PathComponents(std::string_view path);

// Makes any `path` absolute and normal, reading a relative one from `base`.
std::string NormalizePath(std::string_view path, std::string_view base = "/");

// "~" and "~/x" to paths under `home`, and back.
std::string ExpandHome(std::string_view path, std::string_view home);
std::string AbbreviateHome(std::string_view path, std::string_view home);

}  // namespace safehouse
