#pragma once

#include "lib/base/process.h"
#include "lib/policy/evaluator.h"
#include "safehouse/v1/launch.pb.h"
#include "sandbox/views/view.h"

namespace safehouse {

std::vector<Placeholder> PlaceholdersOf(const v1::Policy& policy, const v1::WardenSetup& setup);

// For macOS, where no view can take a file's place. Writes the view of each closed settings file
// into the session's info directory, and sets the variable by which its tool finds it there.
Result<> PointToolsAtViews(const Evaluator& evaluator, const v1::WardenSetup& setup,
                           Environment& environment);

}  // namespace safehouse
