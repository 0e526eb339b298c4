#pragma once

#include <optional>

#include "cli/changes/helper/edits.h"
#include "cli/changes/helper/scan.h"

namespace safehouse::copy {

// What one change comes to, given what the user has done to the path meanwhile.
struct Resolution {
  std::optional<Edit> edit;  // absent if the project is already so, or on a conflict
  std::string conflict;
  bool is_merge = false;  // both sides changed it
  Node current;
};

Result<Resolution> ResolveChange(const Workspace& workspace, ProjectView& project,
                                 const Change& change);

}  // namespace safehouse::copy
