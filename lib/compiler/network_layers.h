#pragma once

#include "lib/compiler/selection.h"

namespace safehouse {

// The mode, hosts, pins and host ceilings of `sections`, the options and the plan's ceilings.
// Fails if the user asks for more than a ceiling leaves.
Result<v1::NetworkPolicy> LayerNetwork(const v1::CompileRequest& request,
                                       const std::vector<const Section*>& sections,
                                       const Selection& selection, Plan& plan);

}  // namespace safehouse
