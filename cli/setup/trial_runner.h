#pragma once

#include <functional>

#include "cli/setup/mends.h"
#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

struct Finding {
  enum class Kind : uint8_t { kWorks, kBreaks, kDiffers, kFailsOutside, kSkipped };
  std::string name;
  Kind kind = Kind::kWorks;
  std::string detail{};  // the tool's own complaint, or why it was skipped
  std::vector<v1::Denial> denials{};
  Mends mends{};
  bool mends_were_tried = false;
};

// Tries the tools that this user has and this project uses, in sessions like `here`. Calls `report`
// as each finding is made.
Result<std::vector<Finding>> TryTools(const ResolvedPolicy& here, const Arguments& policy_options,
                                      DaemonClient& daemon,
                                      const std::function<void(const Finding&)>& report);

}  // namespace safehouse
