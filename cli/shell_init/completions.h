#pragma once

#include <string>
#include <string_view>

namespace safehouse {

// What may complete `line`, the text from after "safehouse " to the cursor, by the command table.
// Each line is a word, a tab and a description.
std::string Completions(std::string_view line);

// Code for bash, zsh or fish that asks for those on each press of Tab.
std::string_view CompletionCode(std::string_view shell);

}  // namespace safehouse
