#pragma once

#include <string>

#include "lib/base/result.h"
#include "safehouse/v1/copies.pb.h"

// Mounts the overlay that cli/changes/helper/overlay.h describes.
namespace safehouse {

// False where no copy could be shown at the project's path, or run in place.
bool CanRunOnCopy();

// Finds out by trying, in a child, whether an overlay works on the file system of `folder`, which
// is empty.
bool OverlayWorksIn(const std::string& folder);

// Moves this process into namespaces where the overlay lies over the copy's own tree. The rest of
// the launch, and a warden started from now on, then find the whole copy at the copy's path. The
// session's namespaces go inside these.
Result<> EnterOverlay(const v1::CopyResponse& copy);

}  // namespace safehouse
