#pragma once

#include <algorithm>
#include <string_view>

namespace safehouse {

// Listed here for the programs that ask no daemon. A test holds it against the catalogue.
inline constexpr std::string_view kAgentCommands[] = {
    "agent",        "aider", "amp",    "auggie", "claude", "cline",    "codex",    "copilot",
    "cursor-agent", "droid", "gemini", "goose",  "kilo",   "kilocode", "opencode", "pi"};

// Also with an ending, as in "codex.js". That is how launchers name what they start.
inline bool IsAgentName(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  return std::ranges::find(kAgentCommands, stem) != std::end(kAgentCommands);
}

}  // namespace safehouse
