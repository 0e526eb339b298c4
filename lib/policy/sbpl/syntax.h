#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

// The s-expressions that Seatbelt profiles are written in: reading them, and the one place that
// prints them.
namespace safehouse::seatbelt {

struct Form {
  enum class Kind : uint8_t { kList, kSymbol, kString };

  Kind kind = Kind::kList;
  std::string text{};         // a symbol or number as written, or a string's value
  std::vector<Form> items{};  // of a list
  uint32_t line = 0;

  bool is_list() const { return kind == Kind::kList; }
  bool is_symbol() const { return kind == Kind::kSymbol; }
  bool is_string() const { return kind == Kind::kString; }

  // The symbol that a list starts with; otherwise empty.
  std::string_view head() const;
};

using Forms = std::vector<Form>;

Form Symbol(std::string_view name);
Form Text(std::string_view value);
Form Call(std::string_view head, Forms arguments = {});
// (head "value")
Form CallWithText(std::string_view head, std::string_view value);

// "`source`:`line`: `cause`"
Failure FailAt(std::string_view source, uint32_t line, std::string_view cause, std::string fix);

Result<Forms> ReadForms(std::string_view text, std::string_view source);

// On one line. Fails if a string or a symbol cannot be written so that it reads back the same.
Result<std::string> PrintForm(const Form& form);

}  // namespace safehouse::seatbelt
