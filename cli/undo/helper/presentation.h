#pragma once

#include "cli/undo/helper/histories.h"
#include "lib/base/json.h"

namespace safehouse::undo {

// "  3  14:02:11  `git clean -fdx`: 12 files deleted"
std::string StepLine(const Step& step);

// One line for each reason, with a few of its paths, or with all.
std::string LossLines(std::string_view heading, const std::vector<Loss>& losses,
                      const Histories& histories, bool lists_all);
JsonObject LossToJson(const Loss& loss);

}  // namespace safehouse::undo
