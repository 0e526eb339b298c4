#include "lib/policy/sbpl/statement.h"

#include "lib/policy/sbpl/vocabulary.h"

namespace safehouse::seatbelt {
namespace {

Form Combined(std::string_view combinator, Forms filters) {
  return filters.size() == 1 ? std::move(filters[0]) : Call(combinator, std::move(filters));
}

}  // namespace

Statement Allow(Strings operations, Forms filters) {
  return {.allow = true, .operations = std::move(operations), .filters = std::move(filters)};
}

Statement Deny(Strings operations, Forms filters) {
  return {.allow = false, .operations = std::move(operations), .filters = std::move(filters)};
}

Form AllOf(Forms filters) { return Combined("require-all", std::move(filters)); }
Form AnyOf(Forms filters) { return Combined("require-any", std::move(filters)); }
Form NoneOf(Forms filters) { return Call("require-not", {AnyOf(std::move(filters))}); }

Form ToForm(const Statement& statement) {
  Forms parts;
  for (const std::string& operation : statement.operations) parts.push_back(Symbol(operation));
  parts.insert(parts.end(), statement.modifiers.begin(), statement.modifiers.end());
  parts.insert(parts.end(), statement.filters.begin(), statement.filters.end());
  return Call(statement.allow ? "allow" : "deny", std::move(parts));
}

Statement Resolved(Statement statement) {
  for (const std::string& written : std::exchange(statement.operations, {})) {
    for (std::string& operation : ResolveOperation(written)) {
      if (!Contains(statement.operations, operation)) {
        statement.operations.push_back(std::move(operation));
      }
    }
  }
  return statement;
}

bool IsAddressFilter(const Form& filter) {
  if (filter.items.size() < 2) return false;
  const auto first = filter.items.begin() + 1;
  if (filter.head() == "require-all")
    return std::any_of(first, filter.items.end(), IsAddressFilter);
  if (filter.head() == "require-any")
    return std::all_of(first, filter.items.end(), IsAddressFilter);
  const std::string& protocol = first->text;
  return (filter.head() == "remote" || filter.head() == "local") &&
         (protocol.starts_with("ip") || protocol.starts_with("tcp") || protocol.starts_with("udp"));
}

}  // namespace safehouse::seatbelt
