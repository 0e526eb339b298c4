#pragma once

#include "copy/contents.h"
#include "copy/create.h"
#include "core/evaluator.h"

namespace safehouse::copy {

// Deeper paths are neither copied nor brought back.
inline constexpr size_t kLongestPath = 4096;

// Git's objects travel by id, so their files need no watching.
bool IsObjectDirectory(std::string_view path);

struct SnapshotRequest {
  const v1::CopyRoot& root;  // its copy does not exist yet
  const Evaluator& evaluator;
  Strings skipped;     // absolute directories, so that a copy never holds itself
  Contents* contents;  // null: keep no starting bytes
  const Progress& progress;
};

// Copies the files, directories and links that the policy lets a session read, and lists them in
// `baseline`, parents first.
Result<> TakeSnapshot(const SnapshotRequest& request, v1::CopyBaseline& baseline);

}  // namespace safehouse::copy
