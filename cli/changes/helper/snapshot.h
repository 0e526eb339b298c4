#pragma once

#include "cli/changes/helper/contents.h"
#include "cli/changes/helper/create.h"
#include "cli/changes/helper/survey.h"

namespace safehouse::copy {

// Git's objects travel by id, so their files need no watching.
bool IsObjectDirectory(std::string_view path);

struct SnapshotRequest {
  const Tree& source;
  Survey& survey;
  std::string destination;  // does not exist yet
  std::string lower;        // nor does this, which takes the carried folders
  const Evaluator& evaluator;
  Contents* contents;  // null: keep no starting bytes
  const Progress& progress;
};

// Copies the files, directories and links that the policy lets a session read, and lists them in
// `baseline`, parents first.
Result<> TakeSnapshot(const SnapshotRequest& request, v1::CopyBaseline& baseline);

}  // namespace safehouse::copy
