#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/tree/tree.h"

namespace safehouse::copy {

// Makes one path of the project `after`, given that it is `before`.
struct Edit {
  v1::CopyEdit record;
  // A file's new bytes: these, or else those at `source_path` in the plan's source tree.
  std::optional<std::string> bytes;
  std::string source_path;
  bool may_link = false;  // the source is losing its name, so it need not be copied
};

struct Conflict {
  std::string path;
  std::string reason;
};

// The project as it is now. A name counts only as it is spelled, whatever the file system thinks.
class ProjectView {
 public:
  explicit ProjectView(const Tree& project) : project_(project) {}

  const Tree& tree() const { return project_; }
  // Nothing is there if anything above is not a directory.
  Result<Node> Inspect(const std::string& path);
  Result<const std::set<std::string>*> NamesIn(const std::string& directory);

 private:
  const Tree& project_;
  std::map<std::string, std::set<std::string>> listings_;
};

// Drops the edits that cannot be made: a directory stays while something is left in it, and
// nothing is put where no directory will be. `edits` are in order of path.
Result<> ReconcileDirectories(ProjectView& project, std::vector<Edit>& edits,
                              std::vector<Conflict>& conflicts);

}  // namespace safehouse::copy
