#include "lib/base/paths.h"

#include "lib/base/strings.h"

namespace safehouse {

bool IsWithin(std::string_view path, std::string_view root) {
  if (root.empty() || !path.starts_with(root)) return false;
  return root == "/" || path.size() == root.size() || path[root.size()] == '/';
}

bool IsStrictlyWithin(std::string_view path, std::string_view root) {
  return path.size() > root.size() && IsWithin(path, root);
}

std::string_view RelativeTo(std::string_view path, std::string_view root) {
  path.remove_prefix(root.size());
  return path.starts_with('/') ? path.substr(1) : path;
}

std::string_view ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : path.substr(0, slash);
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string JoinPath(std::string_view directory, std::string_view relative) {
  return Cat(directory, relative.empty() || directory.ends_with('/') ? "" : "/", relative);
}

std::vector<std::string_view> PathComponents(std::string_view path) {
  std::vector<std::string_view> components = Split(path, '/');
  std::erase(components, "");
  return components;
}

std::string NormalizePath(std::string_view path, std::string_view base) {
  std::string normal(path.starts_with('/') ? "/" : base);
  for (const std::string_view component : Split(path, '/')) {
    if (component == "..") {
      normal.resize(ParentOf(normal).size());
    } else if (!component.empty() && component != ".") {
      if (!normal.ends_with('/')) normal += '/';
      normal += component;
    }
  }
  return normal;
}

std::string ExpandHome(std::string_view path, std::string_view home) {
  return IsWithin(path, "~") ? JoinPath(home, RelativeTo(path, "~")) : std::string(path);
}

std::string AbbreviateHome(std::string_view path, std::string_view home) {
  return home != "/" && IsWithin(path, home) ? JoinPath("~", RelativeTo(path, home))
                                             : std::string(path);
}

}  // namespace safehouse
