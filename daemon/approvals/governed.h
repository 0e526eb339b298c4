#pragma once

#include "daemon/teams/teams.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/compiler.h"
#include "lib/policy/evaluator.h"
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

// What approving the request's project file and remotes would change, in plain words. Fails if
// the file is invalid, or asks for what a team forbids.
Result<v1::ReviewResponse> ReviewProject(const v1::CompileRequest& request,
                                         const Governance& governance);

// Why one of a project's wishes deserves a second look, or empty. `baseline` is the policy that the
// project would have without its file.
std::string RiskOf(const Statement& statement, const v1::CompileRequest& request,
                   const Evaluator& baseline, const Catalogue& catalogue);

}  // namespace safehouse
