#pragma once

#include <string>
#include <string_view>

#include "lib/policy/sbpl/statement.h"

namespace safehouse::seatbelt {

// A whole profile that denies by default. Unless `tag` is empty, every denial is reported with it.
Result<std::string> PrintProfile(const Statements& statements, std::string_view tag);

}  // namespace safehouse::seatbelt
