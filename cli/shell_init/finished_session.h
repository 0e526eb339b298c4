#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace safehouse {

// One line on the denials of the first session of `agent` that began after `since_micros`, or
// nothing if it had none or is only suspended. "The last session" could be another terminal's.
Result<std::string> DescribeFinishedSession(std::string_view agent, int64_t since_micros);

}  // namespace safehouse
