#pragma once

#include <string_view>

#include "lib/policy/sbpl/syntax.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse::seatbelt {

// The filter that matches what `rule` matches. APFS ignores letter case and Seatbelt's regexes may
// not, so a pattern that closes something matches either case, and one that opens only its own.
Form RuleFilter(const v1::FileRule& rule);

// A filter over paths as one over Unix sockets. `side` is "remote" or "local".
Form SocketFilter(const Form& filter, std::string_view side);

// "remote" for the operation that connects, "local" for those that serve.
std::string_view SocketSideOf(std::string_view operation);

}  // namespace safehouse::seatbelt
