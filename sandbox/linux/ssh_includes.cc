#include "sandbox/linux/ssh_includes.h"

#include "lib/base/files.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "sandbox/resolve/ssh_config.h"

namespace safehouse {
namespace {

void CollectIncludes(const Evaluator& evaluator, const std::string& config, std::string_view folder,
                     Strings& found) {
  const std::string text = ReadFile(config).value_or("");
  for (const std::string_view line : SplitLines(text)) {
    for (const std::string& name : SshIncludesOf(line, folder, evaluator.policy().home())) {
      const std::string file = ResolvePath(name).path;
      if (Contains(found, file) || FileType(file) != S_IFREG || !evaluator.CanRead(file)) continue;
      found.push_back(file);
      CollectIncludes(evaluator, file, folder, found);
    }
  }
}

}  // namespace

Strings ForeignSshIncludes(const Evaluator& evaluator) {
  Strings found;
  if (getuid() == 0) return found;
  CollectIncludes(evaluator, "/etc/ssh/ssh_config", "/etc/ssh", found);
  const std::string folder = JoinPath(evaluator.policy().home(), ".ssh");
  if (const std::string config = JoinPath(folder, "config"); evaluator.CanRead(config)) {
    found.push_back(ResolvePath(config).path);
    CollectIncludes(evaluator, config, folder, found);
  }
  std::erase_if(found, [](const std::string& file) {
    struct stat status {};
    return lstat(file.c_str(), &status) != 0 || status.st_uid == getuid();
  });
  return found;
}

}  // namespace safehouse
