#include "sandbox/darwin/seatbelt/path_filters.h"

#include "lib/base/paths.h"
#include "lib/policy/sbpl/interpreter.h"
#include "lib/policy/sbpl/statement.h"

namespace safehouse::seatbelt {
namespace {

std::string NameRegex(std::string_view pattern, bool either_case) {
  if (pattern.find_first_not_of('*') == std::string_view::npos) return "[^/]+";
  std::string regex;
  for (const char byte : pattern) {
    const auto lower = static_cast<char>(byte | 0x20);
    if (byte == '*') {
      if (!regex.ends_with("[^/]*")) regex += "[^/]*";
    } else if (either_case && lower >= 'a' && lower <= 'z') {
      regex += Cat('[', lower, static_cast<char>(lower & ~0x20), ']');
    } else {
      regex += QuoteForRegex({&byte, 1});
    }
  }
  return regex;
}

// The regex only counts the names in `base`, and a subpath beside it says which they are. So no
// character of a real path is ever read as regex syntax.
Form PatternFilter(const std::string& base, std::string_view pattern, bool only_itself,
                   bool either_case) {
  if (pattern.find('*') == std::string_view::npos) {
    return CallWithText(only_itself ? "literal" : "subpath", JoinPath(base, pattern));
  }
  std::string regex = "^";
  for (size_t left = PathComponents(base).size(); left > 0; --left) regex += "/[^/]+";
  for (const std::string_view component : PathComponents(pattern)) {
    regex += component == "**" ? "(/[^/]+)*" : Cat("/", NameRegex(component, either_case));
  }
  regex += only_itself ? "/?$" : "(/|$)";
  return AllOf({CallWithText("subpath", base), CallWithText("regex", regex)});
}

}  // namespace

Form RuleFilter(const v1::FileRule& rule) {
  const bool closes = rule.effect() == v1::FileRule::DENY;
  Form covered = PatternFilter(rule.path(), rule.pattern(), rule.only_itself(), closes);
  if (rule.except().empty()) return covered;
  Forms exceptions;
  for (const std::string& pattern : rule.except()) {
    exceptions.push_back(PatternFilter(rule.path(), pattern, /*only_itself=*/false, !closes));
  }
  return AllOf({std::move(covered), NoneOf(std::move(exceptions))});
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
