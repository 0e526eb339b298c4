#include "sandbox/warden/watcher/guarded_trees.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/paths.h"
#include "lib/policy/rules_by_folder.h"

namespace safehouse {

GuardedTrees::GuardedTrees(Session& session) : session_(session) {
  const auto add = [&](const std::string& path, uint64_t inode) {
    const std::string host = session.HostPathOf(path);
    trees_[host] = {inode, UniqueFd(open(host.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
  };
  const RulesByFolder rules(session.policy());
  const auto is_deny = [](const v1::FileRule& rule) { return rule.effect() == v1::FileRule::DENY; };
  if (session.workdir_inode() != 0) add(session.policy().workdir(), session.workdir_inode());
  for (const v1::Mount& mount : session.setup().mounts()) {
    if ((mount.kind() == v1::Mount::WRITABLE || mount.kind() == v1::Mount::READ_ONLY) &&
        mount.type() == S_IFDIR && rules.AnyStartsBelow(mount.path(), is_deny)) {
      add(mount.path(), mount.inode());
    }
  }
}

std::set<std::string> GuardedTrees::Folders() const {
  std::set<std::string> folders;
  for (const auto& [path, tree] : trees_) {
    for (std::string_view folder = path; folder != "/"; folder = ParentOf(folder)) {
      folders.emplace(folder);
    }
  }
  return folders;
}

void GuardedTrees::Check() const {
  for (const auto& [path, tree] : trees_) {
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0 && status.st_ino == tree.inode) continue;
    // Nothing can be saved in a folder that has been removed.
    if (fstat(tree.opened.get(), &status) == 0 && status.st_nlink == 0) continue;
    session_.End({Cat(path, " was moved, and its rules go by path"),
                  "start the session again in the folder's new place"});
  }
}

}  // namespace safehouse
