#pragma once

#include "cli/undo/helper/reversal.h"
#include "lib/base/arguments.h"

// From the options of `undo` and `redo` to the changes that they mean.
namespace safehouse::undo {

struct Choice {
  Selection selection{};
  std::vector<Step> steps{};        // that it takes back, wholly or in part; none for a redo
  const History* redone = nullptr;  // the undo that a redo takes back
  std::string why_empty{};          // if there is nothing to take back
  std::string fix{};                // for that, if there is one
};

Result<Choice> ChooseUndo(const Arguments& arguments, Histories& histories);
Result<Choice> ChooseRedo(Histories& histories);

// The numbers after each --step.
Result<std::set<uint32_t>> StepNumbersOf(const Arguments& arguments,
                                         const std::vector<Step>& steps);

std::string WhyNoHistory(const std::string& session);

}  // namespace safehouse::undo
