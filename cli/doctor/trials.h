#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"

// Guarantees are proved by trying to break them, in real sessions on scratch files.
namespace safehouse {

struct TrialResults {
  std::map<std::string, bool> held;  // by the guarantee's name
  std::vector<Error> failed_to_run;  // sessions that needed more than the default policy
};

// Tries the `expected` guarantees. Uses a HOME and a daemon of its own, so that the user's log
// stays free of these denials.
Result<TrialResults> TryGuarantees(const Strings& expected);

// What weakens a container that we are running in. Empty outside one.
std::vector<Error> ContainerWarnings(const std::string& home);

}  // namespace safehouse
