#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "safehouse/v1/daemon.pb.h"
#include "safehouse/v1/policy.pb.h"
#include "sandbox/launch/launch.h"

namespace safehouse {

struct Diagnosis {
  std::vector<GuaranteeStatus> guarantees;
  std::set<std::string> tried;
  std::optional<v1::DaemonStatus> daemon;
  std::optional<v1::Policy> policy;  // the user's own, outside any project
  int64_t policy_micros = 0;         // to compile and resolve it
  std::vector<Error> problems;       // nothing can run, or a guarantee failed its trial
  std::vector<Error> warnings;
};

// Writes a file for strangers to read, and returns its absolute path. `file` may be empty.
Result<std::string> WriteBugReport(const Diagnosis& diagnosis, std::string file);

}  // namespace safehouse
