#include "sandbox/linux/ssh_includes.h"

#include "lib/base/files.h"
#include "lib/base/path_resolution.h"
#include "sandbox/resolve/ssh_config.h"

namespace safehouse {
namespace {

void CollectIncludes(const Evaluator& evaluator, const std::string& config, Strings& found) {
  const std::string text = ReadFile(config).value_or("");
  for (const std::string_view line : SplitLines(text)) {
    for (const std::string& name : SshIncludesOf(line, "/etc/ssh", "/")) {
      const std::string file = ResolvePath(name).path;
      if (Contains(found, file) || FileType(file) != S_IFREG || !evaluator.CanRead(file)) continue;
      found.push_back(file);
      CollectIncludes(evaluator, file, found);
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
