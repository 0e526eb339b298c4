#pragma once

#include "sandbox/resolve/resolution_draft.h"

namespace safehouse {

// pnpm chooses its store by trying a hard link from the project, which a session cannot make. It
// would start a second store, and refuse the packages installed from the first. So the node module
// names the store in a variable. This makes that default yield to the user's settings, and repeats
// it for pnpm 10 and older. It changes variables only, and grants nothing.
void SettlePnpmStore(ResolutionDraft& draft);

}  // namespace safehouse
