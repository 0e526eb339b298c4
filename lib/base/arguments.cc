#include "lib/base/arguments.h"

namespace safehouse {

bool Arguments::Has(std::string_view name) const {
  return std::ranges::any_of(options, [&](const Given& given) { return given.name == name; });
}

std::optional<std::string> Arguments::Last(std::string_view name) const {
  const Strings values = All(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

Strings Arguments::All(std::string_view name) const {
  Strings values;
  for (const Given& given : options) {
    if (given.name == name && given.value) values.push_back(*given.value);
  }
  return values;
}

}  // namespace safehouse
