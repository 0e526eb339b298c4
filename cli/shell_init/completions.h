#pragma once

#include <string>
#include <vector>

#include "lib/term/command.h"

// Shell code that completes `safehouse`, generated from the command table.
namespace safehouse {

std::string BashCompletions(const std::vector<Command>& commands);
std::string ZshCompletions(const std::vector<Command>& commands);
std::string FishCompletions(const std::vector<Command>& commands);

// One word that fish reads back as exactly `text`.
std::string FishQuote(std::string_view text);

}  // namespace safehouse
