#include "client/confine/linux/ssh_includes.h"

#include "client/launch/ssh_config.h"
#include "common/files.h"
#include "core/resolve.h"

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
