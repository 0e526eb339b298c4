#pragma once

#include "lib/base/paths.h"
#include "lib/base/strings.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

// Judges all of `query` that concerns the denial itself, and not its session or its time.
inline bool IsAskedFor(const v1::DenialQuery& query, const v1::Denial& denial) {
  const std::string& wanted = query.target();
  const std::string& target = denial.target();
  return (query.include_quiet() || !denial.quiet()) && (denial.trial() || !query.only_trial()) &&
         (query.operations().empty() || Contains(query.operations(), denial.operation())) &&
         (wanted.starts_with('/') ? target.starts_with('/') && IsWithin(target, wanted)
                                  : target.find(wanted) != std::string::npos);
}

}  // namespace safehouse
