#pragma once

#include <string_view>

namespace safehouse {

// True for the git commands that leave a tracked file alone when they cannot stat it. Others, such
// as `git commit PATH`, take it for deleted. `command_line` is as /proc gives it.
bool GitPassesOverUnseenFiles(std::string_view command_line);

}  // namespace safehouse
