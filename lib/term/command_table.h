#pragma once

#include <vector>

#include "lib/term/command.h"

namespace safehouse {

// The parts of the table of commands, and the options that they share.

inline constexpr Option kJson{"json", "", "Print JSON: one object a line"};
inline constexpr Option kYes{"yes", "", "Do not ask first"};
inline constexpr Option kSession{"session", "ID|last", "Only that session"};
inline constexpr Option kSince{"since", "TIME",
                               "Only from then on: 10m, 2h, 7d, 14:02, or an RFC 3339 time"};
inline constexpr Option kUntil{"until", "TIME", "Only up to then"};
inline constexpr Option kDirectory{"dir", "DIR", "Only sessions that worked in DIR or under it"};

// Those of the groups audit, mcp, secret and team.
std::vector<Command> AdministrationCommands();

}  // namespace safehouse
