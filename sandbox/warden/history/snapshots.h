#pragma once

#include <functional>

#include "sandbox/warden/session.h"

namespace safehouse {

// Finds a session's changes where its writes cannot be seen. It keeps a clone of each file, or a
// copy where the file system has no clones, and compares the project with those every few seconds.
// The clones outlive the session, so the next launch makes only those of files that have changed.
//
// Returns once the first snapshot is whole. The comparing goes on until the session's end. Call the
// result to leave the clones to the next session.
std::function<void()> StartSnapshots(Session& session);

}  // namespace safehouse
