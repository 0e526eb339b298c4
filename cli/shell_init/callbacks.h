#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// What the printed shell code calls back for: completions, and the report after a session.
namespace safehouse {

// What may complete `line`, the text from after "safehouse " to the cursor, by the command table.
// Each line is a word, a tab and a description.
std::string Completions(std::string_view line);

// Code for bash, zsh or fish that asks for those on each press of Tab.
std::string_view CompletionCode(std::string_view shell);

// The closing report of the session of `agent` that began just after `since_micros`. It is empty if
// there is nothing to say, and absent if the agent is only suspended. "The last session" could be
// another terminal's.
Result<std::optional<std::string>> DescribeFinishedSession(std::string_view agent,
                                                           int64_t since_micros);

}  // namespace safehouse
