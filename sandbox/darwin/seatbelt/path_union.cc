#include "sandbox/darwin/seatbelt/path_union.h"

#include "lib/base/paths.h"
#include "lib/policy/sbpl/interpreter.h"
#include "lib/policy/sbpl/statement.h"

namespace safehouse::seatbelt {
namespace {

// A shared regex and its folder are two filters.
constexpr size_t kFewestNamesToShare = 3;
constexpr size_t kRegexBytesBeforeSplit = 800;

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

std::string PatternRegex(std::string_view pattern, bool either_case) {
  std::string regex;
  for (const std::string_view component : PathComponents(pattern)) {
    regex += component == "**" ? "(/[^/]+)*" : Cat("/", NameRegex(component, either_case));
  }
  return regex;
}

Form PlainFilter(const std::string& path, bool only_itself) {
  return CallWithText(only_itself ? "literal" : "subpath", path);
}

// The regex only counts the names in `folder`, and a subpath beside it says which they are. So no
// character of that path is ever read as regex syntax.
Form RegexFilter(const std::string& folder, const Strings& choices, bool only_itself) {
  std::string regex = "^";
  for (size_t left = PathComponents(folder).size(); left > 0; --left) regex += "/[^/]+";
  regex += choices.size() == 1 ? choices[0] : Cat("(", Join(choices, "|"), ")");
  regex += only_itself ? "/?$" : "(/|$)";
  return AllOf({CallWithText("subpath", folder), CallWithText("regex", regex)});
}

}  // namespace

void PathUnion::Add(const std::string& folder, std::string_view pattern, Manner manner) {
  if (pattern.find('*') == std::string_view::npos) {
    plain_.push_back(PlainFilter(JoinPath(folder, pattern), manner.only_itself));
  } else {
    folders_[{folder, manner}].patterns.emplace(pattern);
  }
}

void PathUnion::AddAmongNeighbours(const std::string& path, Manner manner) {
  if (!IsAsciiWord(BaseName(path), "._- ")) return Add(path, {}, manner);
  folders_[{std::string(ParentOf(path)), manner}].names.emplace(BaseName(path));
}

Forms PathUnion::Filters() const {
  Forms filters = plain_;
  for (const auto& [key, members] : folders_) {
    const auto& [folder, manner] = key;
    std::set<std::string> shared = members.patterns;
    for (const std::string& name : members.names) {
      if (members.patterns.empty() && members.names.size() < kFewestNamesToShare) {
        filters.push_back(PlainFilter(JoinPath(folder, name), manner.only_itself));
      } else {
        shared.insert(name);
      }
    }
    for (auto next = shared.begin(); next != shared.end();) {
      Strings choices;
      for (size_t bytes = 0; next != shared.end() && bytes < kRegexBytesBeforeSplit; ++next) {
        bytes += choices.emplace_back(PatternRegex(*next, manner.either_case)).size();
      }
      filters.push_back(RegexFilter(folder, choices, manner.only_itself));
    }
  }
  return filters;
}

}  // namespace safehouse::seatbelt
