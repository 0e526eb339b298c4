#pragma once

#include <string_view>

namespace safehouse {

// The name by which safehouse-cli is an agent's hook, or its MCP server.
inline constexpr std::string_view kBriefingProgram = "safehouse-briefing";

// Every token here is paid for in each of the agent's turns.
inline constexpr std::string_view kBriefing =
    "You are running inside Safehouse, a sandbox that the user chose. It refuses most files "
    "outside "
    "the project, secrets, and sometimes hosts.\n"
    "After a \"Permission denied\" or a blocked connection, `safehouse denials` says what was "
    "refused and why.\n"
    "If the task needs it, ask the user with `safehouse ask read|write|connect TARGET --reason "
    "TEXT`, which exits with 0 once it is granted. Do not look for a way round a refusal.\n";

}  // namespace safehouse
