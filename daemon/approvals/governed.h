#pragma once

#include "daemon/teams/teams.h"
#include "lib/compiler/compiler.h"
#include "safehouse/v1/policies.pb.h"

// Compiling and approving, with what the daemon has stored.
namespace safehouse {

using SharedCompilation = std::shared_ptr<const v1::CompileResponse>;

// For a launch, also records the project's remotes and restrictions where they are new.
Result<SharedCompilation> CompileGoverned(Store& store, Teams& teams,
                                          const v1::CompileRequest& request);

Result<v1::ReviewResponse> ReviewGoverned(Store& store, Teams& teams,
                                          const v1::CompileRequest& request);
Result<v1::ReviewResponse> ApproveGoverned(Store& store, Teams& teams,
                                           const v1::CompileRequest& request);

}  // namespace safehouse
