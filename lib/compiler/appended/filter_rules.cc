#include "lib/compiler/appended/filter_rules.h"

#include <span>

#include "lib/base/paths.h"
#include "lib/policy/pattern.h"

namespace safehouse::seatbelt {
namespace {

using Rules = std::vector<v1::FileRule>;

constexpr size_t kMaxNarrowedRules = 256;

// "literal", "subpath", "prefix", "regex", or another filter's own name.
std::string_view KindOf(const Form& filter) {
  const std::string_view name = filter.head();
  if (name == "path") return "literal";
  return name.starts_with("path-") ? name.substr(name.find('-') + 1) : name;
}

bool NamesPaths(std::string_view kind) {
  return kind == "literal" || kind == "subpath" || kind == "prefix";
}

std::span<const Form> ArgumentsOf(const Form& filter) {
  return std::span(filter.items).subspan(filter.items.empty() ? 0 : 1);
}

std::optional<Rules> PathToRules(std::string_view kind, const std::string& text) {
  v1::FileRule rule;
  if (kind == "prefix") {
    const std::string_view start = BaseName(text);
    if (start.find('*') != std::string_view::npos) return std::nullopt;
    rule.set_path(NormalizePath(ParentOf(text)));
    rule.set_pattern(Cat(start, "*"));
  } else {
    rule.set_path(NormalizePath(text));
    rule.set_only_itself(kind == "literal");
  }
  return Rules{rule};
}

bool IsPlainTree(const v1::FileRule& rule) {
  return rule.pattern().empty() && !rule.only_itself() && rule.except().empty();
}

// Adds the part of `rule` that lies in the plain tree `root`. False if no rule can say it.
bool AddPartWithin(v1::FileRule rule, const std::string& root, Rules& parts) {
  if (IsWithin(rule.path(), root)) {
    parts.push_back(std::move(rule));
    return true;
  }
  if (!IsWithin(root, rule.path())) return true;
  const auto names = PathComponents(rule.pattern());
  const bool by_last_name = names.size() == 2 && names[0] == "**" && rule.except().empty();
  if (!by_last_name) return false;
  const std::string_view above = RelativeTo(root, rule.path());
  if (rule.only_itself() ? MatchesPath(rule.pattern(), above)
                         : MatchesPathOrAncestor(rule.pattern(), above)) {
    v1::FileRule& top = parts.emplace_back();
    top.set_path(root);
    top.set_only_itself(rule.only_itself());
  }
  rule.set_path(root);
  parts.push_back(std::move(rule));
  return true;
}

std::optional<Rules> Intersect(const Rules& firsts, const Rules& seconds) {
  if (firsts.size() * seconds.size() > kMaxNarrowedRules) return std::nullopt;
  Rules parts;
  for (const v1::FileRule& first : firsts) {
    for (const v1::FileRule& second : seconds) {
      if (IsPlainTree(second) && AddPartWithin(first, second.path(), parts)) continue;
      if (!IsPlainTree(first) || !AddPartWithin(second, first.path(), parts)) return std::nullopt;
    }
  }
  return parts;
}

// An exception always takes what is under it too, so only whole trees can be subtracted.
bool Subtract(const v1::FileRule& tree, Rules& rules) {
  if (tree.only_itself() || !tree.except().empty()) return false;
  if (IsPlainTree(tree)) {
    std::erase_if(rules,
                  [&](const v1::FileRule& rule) { return IsWithin(rule.path(), tree.path()); });
  }
  for (v1::FileRule& rule : rules) {
    if (IsStrictlyWithin(rule.path(), tree.path())) return false;
    if (!IsWithin(tree.path(), rule.path())) continue;
    const std::string_view between = RelativeTo(tree.path(), rule.path());
    if (between.find('*') != std::string_view::npos) return false;
    rule.add_except(between.empty() ? tree.pattern() : JoinPath(between, tree.pattern()));
  }
  return true;
}

std::optional<Rules> ConjunctionToRules(std::span<const Form> parts, bool may_widen) {
  std::optional<Rules> common;
  for (const Form& part : parts) {
    if (part.head() == "require-not") continue;
    const std::optional<Rules> rules = FilterToRules(part, may_widen);
    if (!rules) return std::nullopt;
    common = common ? Intersect(*common, *rules) : rules;
    if (!common) return std::nullopt;
  }
  for (const Form& part : parts) {
    if (part.head() != "require-not") continue;
    const std::optional<Rules> trees = FilterToRules(part.items[1], /*may_widen=*/false);
    if (!common || !trees || trees->size() * common->size() > kMaxNarrowedRules)
      return std::nullopt;
    for (const v1::FileRule& tree : *trees) {
      if (!Subtract(tree, *common)) return std::nullopt;
    }
  }
  return common;
}

}  // namespace

std::optional<Rules> FilterToRules(const Form& filter, bool may_widen) {
  const std::string_view kind = KindOf(filter);
  std::span<const Form> arguments = ArgumentsOf(filter);
  if (kind == "require-all") return ConjunctionToRules(arguments, may_widen);
  const bool is_socket = (kind == "remote" || kind == "local") && !arguments.empty() &&
                         (arguments[0].text == "unix-socket" || arguments[0].text == "unix");
  if (is_socket) {
    arguments = arguments.subspan(1);
    if (arguments.empty()) return PathToRules("subpath", "/");
  }
  Rules all;
  for (const Form& argument : arguments) {
    std::optional<Rules> rules;
    if (kind == "require-any" || is_socket) rules = FilterToRules(argument, may_widen);
    if (kind == "regex") rules = RegexToRules(argument.text, may_widen);
    if (NamesPaths(kind)) rules = PathToRules(kind, argument.text);
    if (!rules) return std::nullopt;
    all.insert(all.end(), rules->begin(), rules->end());
  }
  if (arguments.empty()) return std::nullopt;
  return all;
}

const Form* FindRelativePath(const Form& filter) {
  for (const Form& argument : ArgumentsOf(filter)) {
    if (NamesPaths(KindOf(filter)) && !argument.text.starts_with('/')) return &argument;
    if (const Form* found = FindRelativePath(argument)) return found;
  }
  return nullptr;
}

}  // namespace safehouse::seatbelt
