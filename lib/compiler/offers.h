#pragma once

#include "lib/compiler/selection.h"

namespace safehouse {

// Adds to `policy` the features that a denial's fix may name, with what each would grant.
void ListOffers(const v1::CompileRequest& request, const Selection& selection, v1::Policy& policy);

}  // namespace safehouse
