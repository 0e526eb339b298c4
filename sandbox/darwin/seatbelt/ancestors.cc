#include "sandbox/darwin/seatbelt/ancestors.h"

#include "lib/base/paths.h"

namespace safehouse::seatbelt {

void InsertWithAncestors(std::string_view path, std::set<std::string>& paths) {
  while (paths.emplace(path).second) path = ParentOf(path);
}

Strings PatternAncestors(std::string_view pattern) {
  Strings ancestors;
  for (size_t slash = pattern.find('/'); slash != std::string_view::npos;
       slash = pattern.find('/', slash + 1)) {
    const std::string_view prefix = pattern.substr(0, slash);
    if (BaseName(prefix) != "**") ancestors.emplace_back(prefix);
  }
  return ancestors;
}

}  // namespace safehouse::seatbelt
