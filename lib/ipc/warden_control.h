#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

// One exchange on a running session's control socket, which no session can reach.
Result<> AskWarden(std::string_view state_directory, const std::string& session,
                   const v1::ControlRequest& request, int timeout_seconds = 10);

}  // namespace safehouse
