#include "sandbox/darwin/seatbelt/path_filters.h"

#include <map>
#include <tuple>

#include "lib/policy/sbpl/statement.h"
#include "sandbox/darwin/seatbelt/path_union.h"

namespace safehouse::seatbelt {

Forms RuleFilters(const RuleList& rules,
                  const std::function<bool(const v1::FileRule&)>& may_share) {
  // Rules with the same exceptions name them once. Those without any all have the empty folder.
  std::map<std::tuple<std::string, Strings, bool>, PathUnion> by_exceptions;
  for (const v1::FileRule* rule : rules) {
    const bool closes = rule->effect() == v1::FileRule::DENY;
    const Strings except(rule->except().begin(), rule->except().end());
    PathUnion& covered = by_exceptions[{except.empty() ? "" : rule->path(), except, closes}];
    const PathUnion::Manner manner{rule->only_itself(), closes};
    if (rule->pattern().empty() && may_share && may_share(*rule)) {
      covered.AddAmongNeighbours(rule->path(), manner);
    } else {
      covered.Add(rule->path(), rule->pattern(), manner);
    }
  }
  Forms filters;
  for (const auto& [key, covered] : by_exceptions) {
    const auto& [folder, except, closes] = key;
    PathUnion excepted;
    for (const std::string& pattern : except)
      excepted.Add(folder, pattern, {.either_case = !closes});
    for (Form& filter : covered.Filters()) {
      filters.push_back(Excluding(std::move(filter), excepted.Filters()));
    }
  }
  return filters;
}

Form RuleFilter(const v1::FileRule& rule) { return AnyOf(RuleFilters({&rule})); }

Form Excluding(Form filter, Forms excluded) {
  if (excluded.empty()) return filter;
  return AllOf({std::move(filter), NoneOf(std::move(excluded))});
}

Form SocketFilter(const Form& filter, std::string_view side) {
  const std::string_view name = filter.head();
  if (name.starts_with("require-")) {
    Forms parts;
    for (size_t i = 1; i < filter.items.size(); ++i) {
      parts.push_back(SocketFilter(filter.items[i], side));
    }
    return Call(name, std::move(parts));
  }
  Form path = filter;
  if (name != "subpath") path.items[0].text.insert(0, "path-");
  return Call(side, {Symbol("unix-socket"), std::move(path)});
}

std::string_view SocketSideOf(std::string_view operation) {
  return operation == "network-outbound" ? "remote" : "local";
}

}  // namespace safehouse::seatbelt
