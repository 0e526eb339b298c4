#pragma once

#include "cli/changes/helper/survey.h"

// On Linux, the packages of a large ignored dependency tree are not copied. They are hard-linked
// into a lower layer, and the session sees the rest of the copy as an overlay on that. The kernel
// copies a file up before it is written, so the project's own never is.
//
// The lower layer is not the project itself: it holds no closed file, and stays as it is when files
// in the project are added, replaced or removed, as package managers and apply do. The overlay
// starts at the copy's root, since a mount point at node_modules could not be removed.
//
// Only a session mounts it. All that the session changed is in the upper layer, which is the copy's
// own tree, and review and apply read that.
namespace safehouse::copy {

// Marks the folders to carry. False if there are none.
bool ChooseCarried(Survey& survey);

// What the kernel leaves in the upper layer where a carried name was removed.
inline bool IsWhiteout(const struct stat& status) {
  return S_ISCHR(status.st_mode) && status.st_rdev == 0;
}

// Moves each carried entry that `upper` replaces or hides to the baseline's plain entries. Those
// that remain are unchanged, and the plain ones can be compared with `upper` alone.
Result<> UnpackCovered(const Tree& upper, v1::CopyBaseline& baseline);

}  // namespace safehouse::copy
