#pragma once

#include <optional>
#include <set>
#include <string>

#include "lib/base/strings.h"
#include "safehouse/v1/policy.pb.h"
#include "sandbox/resolve/redirects.h"

// What a repository's HEAD holds. A confined git is asked, and where that fails nothing counts as
// committed.
namespace safehouse {

// The bytes of `path` as HEAD stores them. Starts git.
std::optional<std::string> CommittedContent(const v1::Policy& policy, const Redirects& redirects,
                                            const std::string& path);

// Those of `paths` that hold what HEAD holds, whichever way their lines end. With a
// `state_directory`, git's answers are kept there until HEAD moves.
std::set<std::string> FindCommitted(const v1::Policy& policy, const Redirects& redirects,
                                    const Strings& paths, std::string_view state_directory);

}  // namespace safehouse
