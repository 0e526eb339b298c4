#pragma once

#include <string_view>

#include "lib/base/strings.h"
#include "lib/policy/host_name.h"

// The lists of names in the machine's own network settings.
namespace safehouse::gateway {

// What resolvers append to a name that they could not find.
Strings SearchDomainsIn(std::string_view resolv_conf);

// True if `entry`, one item of no_proxy, exempts `endpoint` from the machine's proxy.
bool MatchesNoProxy(std::string_view entry, const Endpoint& endpoint);

}  // namespace safehouse::gateway
