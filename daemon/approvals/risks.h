#pragma once

#include <string>

#include "lib/compiler/catalogue.h"
#include "lib/policy/evaluator.h"
#include "safehouse/v1/compile.pb.h"

namespace safehouse {

// Why one of a project's wishes deserves a second look, or empty. `baseline` is the policy that the
// project would have without its file.
std::string RiskOf(const Statement& statement, const v1::CompileRequest& request,
                   const Evaluator& baseline, const Catalogue& catalogue);

}  // namespace safehouse
