#pragma once

#include <string>
#include <vector>

#include "lib/term/command.h"

namespace safehouse {

std::string OverviewHelp();
std::string GroupHelp(const std::vector<Command>& group);
std::string CommandHelp(const Command& command);

}  // namespace safehouse
