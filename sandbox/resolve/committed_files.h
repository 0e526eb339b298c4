#pragma once

#include <map>
#include <optional>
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

// Those of `paths` that are in HEAD, each with whether it holds the same, whichever way its lines
// end. Git's answers are kept in `state_directory` until HEAD moves.
std::map<std::string, bool> CompareWithHead(const v1::Policy& policy, const Redirects& redirects,
                                            const Strings& paths, std::string_view state_directory);

}  // namespace safehouse
