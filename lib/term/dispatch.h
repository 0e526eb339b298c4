#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "lib/base/strings.h"

namespace safehouse {

// The first word of every command. `safehouse` itself holds only `run`, and must still tell a
// command from a program to confine.
inline constexpr std::array<std::string_view, 16> kCommandWords{
    "allow",   "audit", "changes", "daemon",   "denials",    "doctor", "mcp",    "policy",
    "profile", "run",   "secret",  "sessions", "shell-init", "team",   "update", "why"};

// Carries out a command line with the commands that this program holds, and gives its exit status.
int Dispatch(Strings words);

// True unless the words ask for help, the version or another command.
bool AsksToRun(const Strings& words);

}  // namespace safehouse
