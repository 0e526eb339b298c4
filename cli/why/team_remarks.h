#pragma once

#include <string>

#include "safehouse/v1/events.pb.h"

namespace safehouse {

// What a team's set has to say about an access, beside the verdict.
struct TeamRemarks {
  std::string exception;  // that takes it out of the ceiling
  std::string trial;      // the rule that would refuse what is allowed today
};

TeamRemarks RemarksOnFile(const v1::Policy& policy, v1::Operation operation,
                          const std::string& path, bool is_allowed);
TeamRemarks RemarksOnHost(const v1::Policy& policy, const std::string& host, bool is_allowed);

}  // namespace safehouse
