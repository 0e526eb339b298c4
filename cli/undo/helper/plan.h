#pragma once

#include <memory>
#include <vector>

#include "cli/undo/helper/reversal.h"

namespace safehouse::undo {

// What an undo or a redo will do to the disk.
struct Plan {
  struct Part {
    Root* root;
    std::vector<copy::Edit> edits{};    // in order of path; their sources are relative to "/"
    std::vector<v1::CopyEdit> modes{};  // of files that stay as they are otherwise

    std::string PathOf(const v1::CopyEdit& edit) const {
      return ChildPath(root->tree.path(), edit.path());
    }
  };

  std::unique_ptr<Reversal> reversal = std::make_unique<Reversal>();
  std::vector<Part> parts;
  std::vector<Loss> losses;
  Strings caveats;
};

Result<Plan> MakePlan(const Selection& selection);

}  // namespace safehouse::undo
