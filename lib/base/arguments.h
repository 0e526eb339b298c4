#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/strings.h"

namespace safehouse {

struct Option {
  std::string_view name;   // without the dashes
  std::string_view value;  // "DIR"; "" for a switch; "[=FILE]" for one that is optional
  std::string_view help;
};

// A parsed command line.
struct Arguments {
  struct Given {
    std::string name;
    std::optional<std::string> value;
  };
  std::vector<Given> options;  // in order
  Strings operands;

  bool Has(std::string_view name) const;
  std::optional<std::string> Last(std::string_view name) const;
  Strings All(std::string_view name) const;
};

}  // namespace safehouse
