#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"

namespace safehouse {

enum class Style { kBold, kDim, kRed, kGreen, kYellow };

// Plain unless `fd` is a terminal and NO_COLOR is unset.
std::string Styled(Style style, std::string_view text, int fd = STDOUT_FILENO);

// To standard output, as it is. Pass text from outside through Printable first.
void Print(std::string_view text);
void PrintLine(std::string_view text);

// To standard error, made printable.
void PrintError(const Error& error);
void PrintWarning(std::string_view text, std::string_view fix = {});

// Pads all but the last cell of each row to its column. Colour codes take no room.
std::string FormatColumns(const std::vector<Strings>& rows);

// Columns of the terminal on standard output; 0 if it is not one.
size_t TerminalWidth();

// Asks yes or no. Off a terminal it never waits, and fails with the advice to pass --yes.
Result<bool> Confirm(std::string_view question);

}  // namespace safehouse
