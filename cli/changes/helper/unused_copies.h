#pragma once

#include "cli/changes/helper/store.h"

namespace safehouse::copy {

// Removes the other copies of `latest`'s project that hold no work and are not in use. They leave
// the list at once, and a process of its own deletes their files, so that no launch waits for it.
void RemoveUnusedCopies(const Store& store, const Copy& latest);

}  // namespace safehouse::copy
