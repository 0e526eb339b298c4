#pragma once

#include <cstddef>
#include <map>

#include "safehouse/v1/events.pb.h"

namespace safehouse::gateway {

// Agents send telemetry and look for news as they start, and carry on if they cannot. Such a
// request is refused and recorded like any other, but only `denials --all` shows it.
class RoutineRequests {
 public:
  // True if `denial` is of such a request. A host that also serves real work is routine only for as
  // many requests as the agent makes by itself.
  bool Take(const v1::Denial& denial);

 private:
  std::map<size_t, int> taken_;  // by row of the table
};

}  // namespace safehouse::gateway
