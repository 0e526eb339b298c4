#pragma once

#include <optional>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/strings.h"

// What safehouse-cli does when a session calls it by another program's name.
namespace safehouse {

// Nothing if `name` is none of those.
std::optional<Result<>> RunStandIn(std::string_view name, const Strings& arguments);

// The argument is the name of one of Claude Code's hooks, or "mcp".
Result<> RunBriefing(const Strings& arguments);

// True if a process of this session listens on that TCP port.
bool IsOwnPort(uint16_t port);

}  // namespace safehouse
