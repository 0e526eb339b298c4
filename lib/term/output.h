#pragma once

#include <string_view>

#include "lib/base/diagnostics.h"

namespace safehouse {

// To standard output, as it is. Pass text from outside through Printable first.
void Print(std::string_view text);
void PrintLine(std::string_view text);

// Columns of the terminal on standard output; 0 if it is not one.
size_t TerminalWidth();

// Asks yes or no. Off a terminal it never waits, and fails with the advice to pass --yes.
Result<bool> Confirm(std::string_view question);

}  // namespace safehouse
