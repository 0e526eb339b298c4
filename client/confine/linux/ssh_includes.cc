#include "client/confine/linux/ssh_includes.h"

#include "common/files.h"
#include "common/paths.h"
#include "core/pattern.h"
#include "core/resolve.h"

namespace safehouse {
namespace {

// Wildcards are looked for in the last component only, where distributions put them.
Strings FilesMatching(const std::string& pattern) {
  const std::string folder(ParentOf(pattern));
  Strings files;
  for (const DirectoryEntry& entry :
       ListDirectory(folder).value_or(std::vector<DirectoryEntry>())) {
    if (MatchesName(BaseName(pattern), entry.name)) {
      files.push_back(ResolvePath(JoinPath(folder, entry.name)).path);
    }
  }
  return files;
}

void CollectIncludes(const Evaluator& evaluator, const std::string& config, Strings& found) {
  const std::string text = ReadFile(config).value_or("");
  for (const std::string_view line : SplitLines(text)) {
    if (ToLower(Trim(line).substr(0, 8)) != "include ") continue;
    for (const std::string& pattern : SplitList(Trim(line).substr(8), ' ')) {
      for (const std::string& file : FilesMatching(NormalizePath(pattern, "/etc/ssh"))) {
        if (Contains(found, file) || FileType(file) != S_IFREG || !evaluator.CanRead(file))
          continue;
        found.push_back(file);
        CollectIncludes(evaluator, file, found);
      }
    }
  }
}

}  // namespace

Strings ForeignSshIncludes(const Evaluator& evaluator) {
  Strings found;
  if (getuid() != 0) CollectIncludes(evaluator, "/etc/ssh/ssh_config", found);
  return found;
}

}  // namespace safehouse
