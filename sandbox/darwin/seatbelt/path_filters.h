#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "lib/policy/sbpl/syntax.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse::seatbelt {

// The filter that matches what `rule` matches. APFS ignores letter case and Seatbelt's regexes may
// not, so a pattern that closes something matches either case, and one that opens only its own.
Form RuleFilter(const v1::FileRule& rule);

using RuleList = std::vector<const v1::FileRule*>;

// Alternatives that together match what `rules` match. A plain path keeps a filter of its own,
// unless `may_share` lets it join its neighbours in a regex.
Forms RuleFilters(const RuleList& rules,
                  const std::function<bool(const v1::FileRule&)>& may_share = {});

// `filter`, less what any of `excluded` matches.
Form Excluding(Form filter, Forms excluded);

// A filter over paths as one over Unix sockets. `side` is "remote" or "local".
Form SocketFilter(const Form& filter, std::string_view side);

// "remote" for the operation that connects, "local" for those that serve.
std::string_view SocketSideOf(std::string_view operation);

}  // namespace safehouse::seatbelt
