#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// What the printed shell code calls back for: completions, and the line after a session.
namespace safehouse {

// What may complete `line`, the text from after "safehouse " to the cursor, by the command table.
// Each line is a word, a tab and a description.
std::string Completions(std::string_view line);

// Code for bash, zsh or fish that asks for those on each press of Tab.
std::string_view CompletionCode(std::string_view shell);

// One line on the denials of the first session of `agent` that began after `since_micros`, or
// nothing if it had none or is only suspended. "The last session" could be another terminal's.
Result<std::string> DescribeFinishedSession(std::string_view agent, int64_t since_micros);

}  // namespace safehouse
