#pragma once

#include <string_view>

#include "safehouse/v1/network.pb.h"

namespace safehouse {

// Call it for each `file` that the dotted `key` names in a settings file that no session could have
// written. If that key tells a tool which certificates to trust, `network` remembers it.
void NoteTrustSetting(std::string_view key, std::string_view file, v1::NetworkPolicy& network);

}  // namespace safehouse
