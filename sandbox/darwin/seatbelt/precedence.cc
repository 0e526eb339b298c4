#include "sandbox/darwin/seatbelt/precedence.h"

#include <set>

#include "lib/policy/sbpl/vocabulary.h"

namespace safehouse::seatbelt {
namespace {

bool GovernsAny(const Statement& statement, std::string_view operation) {
  return std::any_of(statement.operations.begin(), statement.operations.end(),
                     [&](const std::string& group) { return Includes(group, operation); });
}

// A whole deny erases what came before it. A whole allow cancels only a whole deny, and moves in
// front of the filtered denies, which it does not cancel.
void PlaceUnfiltered(Statement whole, Statements& placed) {
  size_t position = placed.size();
  for (size_t i = placed.size(); i-- > 0;) {
    Statement& earlier = placed[i];
    if (!whole.allow) {
      std::erase_if(earlier.operations,
                    [&](const std::string& name) { return GovernsAny(whole, name); });
    } else if (earlier.filters.empty()) {
      std::erase_if(earlier.operations,
                    [&](const std::string& name) { return Contains(whole.operations, name); });
    } else if (!earlier.allow) {
      for (const std::string& name : earlier.operations) {
        if (GovernsAny(whole, name)) position = i;
      }
      for (const std::string& name : whole.operations) {
        if (GovernsAny(earlier, name)) position = i;
      }
    }
  }
  placed.insert(placed.begin() + static_cast<ptrdiff_t>(position), std::move(whole));
}

void NameMembers(Statement& statement, const std::set<std::string>& candidates) {
  for (const std::string& name : candidates) {
    if (GovernsAny(statement, name) && !Contains(statement.operations, name)) {
      statement.operations.push_back(name);
    }
  }
}

}  // namespace

Statements MakeDeniesPrevail(Statements statements) {
  Statements placed;
  for (Statement& statement : statements) {
    if (statement.filters.empty()) {
      PlaceUnfiltered(std::move(statement), placed);
    } else {
      placed.push_back(std::move(statement));
    }
  }
  std::set<std::string> allowed;
  // Named in a deny by us and not by its author, so a later wildcard allow must name them too.
  std::set<std::string> repeated;
  std::set<std::string> denied_by_name;
  for (Statement& statement : placed) {
    if (statement.allow) {
      if (!statement.filters.empty()) NameMembers(statement, repeated);
      allowed.insert(statement.operations.begin(), statement.operations.end());
      continue;
    }
    denied_by_name.insert(statement.operations.begin(), statement.operations.end());
    if (!statement.filters.empty()) NameMembers(statement, allowed);
    repeated.insert(statement.operations.begin(), statement.operations.end());
    std::erase_if(repeated, [&](const std::string& name) { return denied_by_name.contains(name); });
  }
  return placed;
}

}  // namespace safehouse::seatbelt
