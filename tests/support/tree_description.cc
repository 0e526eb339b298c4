#include "tests/support/tree_description.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

void DescribeInto(const std::string& root, const std::string& prefix, TreeDescription& tree) {
  for (const DirectoryEntry& entry : Must(ListDirectory(JoinPath(root, prefix)))) {
    if (entry.name == ".git") continue;
    const std::string path = JoinPath(root, prefix + entry.name);
    struct stat status {};
    lstat(path.c_str(), &status);
    std::string& text = tree[prefix + entry.name];
    if (entry.type == S_IFLNK) {
      text = "link to " + ReadLink(path).value_or("");
      continue;
    }
    text = Cat("mode ", status.st_mode);
    if (entry.type == S_IFREG) text += ": " + Must(ReadFile(path, 64 * kMebibyte));
    if (entry.type == S_IFDIR) DescribeInto(root, prefix + entry.name + "/", tree);
  }
}

}  // namespace

TreeDescription DescribeTree(const std::string& root) {
  TreeDescription tree;
  DescribeInto(root, "", tree);
  return tree;
}

}  // namespace safehouse::test
