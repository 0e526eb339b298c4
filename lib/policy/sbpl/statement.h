#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "lib/policy/sbpl/syntax.h"

namespace safehouse::seatbelt {

// One (allow ...) or (deny ...).
struct Statement {
  bool allow = false;
  Strings operations{};
  Forms filters{};  // alternatives; none: the operations as a whole
  Forms modifiers{};
  uint32_t line = 0;
  std::string_view heading{};  // a comment to print above it; never text from outside
};

using Statements = std::vector<Statement>;

Statement Allow(Strings operations, Forms filters = {});
Statement Deny(Strings operations, Forms filters = {});

// A single filter is returned as it is.
Form AllOf(Forms filters);
Form AnyOf(Forms filters);
Form NoneOf(Forms filters);

Form ToForm(const Statement& statement);

// With each operation replaced by what ResolveOperation makes of it.
Statement Resolved(Statement statement);

// True if the filter can match only IP addresses, never a Unix socket.
bool IsAddressFilter(const Form& filter);

}  // namespace safehouse::seatbelt
