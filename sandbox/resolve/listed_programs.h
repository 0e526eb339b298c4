#pragma once

#include <functional>
#include <string>

#include "lib/base/path_resolution.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

inline constexpr int kMaxInterpreterDepth = 4;  // the kernel's own limit

struct ProgramSearch {
  std::string search_path;
  std::function<ResolvedPath(const std::string&)> resolve;
};

// Fills in the files that a [commands] list stands for. `own` is the session's command, if any.
void ListPrograms(const ProgramSearch& search, const std::string& own, v1::CommandPolicy& commands);

}  // namespace safehouse
