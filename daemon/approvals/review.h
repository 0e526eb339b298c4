#pragma once

#include "lib/compiler/compiler.h"
#include "safehouse/v1/policies.pb.h"

namespace safehouse {

// What approving the request's project file and remotes would change, in plain words. Fails if
// the file is invalid, or asks for what a team forbids.
Result<v1::ReviewResponse> ReviewProject(const v1::CompileRequest& request,
                                         const Governance& governance);

}  // namespace safehouse
