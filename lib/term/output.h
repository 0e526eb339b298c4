#pragma once

#include <string_view>

#include "lib/base/arguments.h"
#include "lib/base/diagnostics.h"
#include "lib/base/json.h"

namespace safehouse {

// To standard output, as it is. Pass text from outside through Printable first.
void Print(std::string_view text);
void PrintLine(std::string_view text);

// Prints a command's result: `json` if --json was given, and otherwise `text`, ending its last
// line. Returns 0, for the exit status.
int Report(const Arguments& arguments, const JsonObject& json, std::string_view text);

// Takes v1::Notice messages.
void PrintNotices(const auto& notices) {
  for (const auto& notice : notices) PrintWarning(notice.text(), notice.fix());
}

std::string PrintableWithTabs(std::string_view line);
// "1 file", "2 files".
std::string Counted(size_t count, std::string_view noun);

// Columns of the terminal on standard output; 0 if it is not one.
size_t TerminalWidth();

// Asks yes or no. Off a terminal it never waits, and fails with the advice to pass --yes.
Result<bool> Confirm(std::string_view question);
// Asks on the terminal that is standard input, and shows nothing of the answer.
Result<std::string> PromptHidden(std::string_view question);

}  // namespace safehouse
