#pragma once

#include <string_view>

namespace safehouse {

// As a shell has it: ASCII letters, digits and `_`, and no digit first.
constexpr bool IsVariableName(std::string_view name) {
  constexpr std::string_view kCharacters =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && (name[0] < '0' || name[0] > '9') &&
         name.find_first_not_of(kCharacters) == std::string_view::npos;
}

}  // namespace safehouse
