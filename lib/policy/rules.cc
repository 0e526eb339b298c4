#include "lib/policy/rules.h"

#include "lib/base/paths.h"
#include "lib/policy/pattern.h"
#include "lib/policy/windows_drives.h"

namespace safehouse {
namespace {

std::string_view KeyOf(const v1::FileRule& rule) {
  switch (rule.effect()) {
    case v1::FileRule::ALLOW:
      if (Allows(rule, v1::ACCESS_WRITE)) return "write";
      if (Allows(rule, v1::ACCESS_CONNECT)) return "socket";
      return Allows(rule, v1::ACCESS_READ) ? "read" : "stat";
    case v1::FileRule::DENY:
      if (Denies(rule, v1::ACCESS_READ)) return "deny";
      return Denies(rule, v1::ACCESS_WRITE) ? "readonly" : "deny socket";
    case v1::FileRule::QUIET:
      return "quiet";
    case v1::FileRule::SENSITIVE:
      return "sensitive";
    default:
      return "watch";
  }
}

bool IsExcepted(const v1::FileRule& rule, std::string_view relative) {
  return std::any_of(rule.except().begin(), rule.except().end(), [&](const std::string& pattern) {
    return MatchesPathOrAncestor(pattern, relative);
  });
}

}  // namespace

v1::Origin MakeOrigin(std::string_view source, std::string_view reason, uint32_t line) {
  v1::Origin origin;
  origin.set_source(std::string(source));
  origin.set_reason(std::string(reason));
  origin.set_line(line);
  return origin;
}

v1::FileRule MakeRule(v1::FileRule::Effect effect, uint32_t access, std::string_view path,
                      uint32_t layer, const v1::Origin& origin) {
  v1::FileRule rule;
  rule.set_effect(effect);
  rule.set_access(access);
  rule.set_path(std::string(path));
  rule.set_layer(layer);
  *rule.mutable_origin() = origin;
  return rule;
}

std::string RuleTarget(const v1::FileRule& rule) { return JoinPath(rule.path(), rule.pattern()); }

bool Matches(const v1::FileRule& rule, std::string_view path) {
  return IsWithin(path, rule.path()) && MatchesRelative(rule, RelativeTo(path, rule.path()));
}

bool MatchesRelative(const v1::FileRule& rule, std::string_view relative) {
  const bool matched = rule.only_itself() ? MatchesPath(rule.pattern(), relative)
                                          : MatchesPathOrAncestor(rule.pattern(), relative);
  return matched && !IsExcepted(rule, relative);
}

std::string AnyNameIn(std::string_view folder) { return JoinPath(folder, "\x01"); }

bool MayStartBelow(const v1::FileRule& rule, std::string_view directory) {
  if (IsStrictlyWithin(rule.path(), directory)) return true;
  if (rule.pattern().empty() || !IsWithin(directory, rule.path())) return false;
  const std::string_view relative = RelativeTo(directory, rule.path());
  return MayMatchBelow(rule.pattern(), relative) && !IsExcepted(rule, relative) &&
         (rule.only_itself() || !Matches(rule, directory));
}

bool Reopens(const v1::FileRule& allow, const v1::FileRule& deny) {
  if (deny.locked() || allow.layer() <= deny.layer()) return false;
  if (allow.via_link() && deny.origin().source() != kWindowsDrivesSource) return false;
  // The allow's pattern is read as plain text: "./**/.env" names that deny, "./**" does not.
  return Matches(deny, RuleTarget(allow));
}

bool IsBuiltIn(const v1::Origin& origin) { return origin.source().starts_with("builtin:"); }

bool HasModule(const v1::Policy& policy, std::string_view name) {
  return std::any_of(policy.modules().begin(), policy.modules().end(),
                     [&](const v1::Module& module) { return module.name() == name; });
}

std::string DescribeOrigin(const v1::Origin& origin, std::string_view home) {
  std::string text = origin.team().empty() ? "" : Cat("team ", origin.team(), ", ");
  text += AbbreviateHome(origin.source(), home);
  return origin.line() == 0 ? text : Cat(text, ":", origin.line());
}

std::string DescribeRule(const v1::FileRule& rule, std::string_view home) {
  return Cat(rule.locked() ? "locked " : "", KeyOf(rule), " ",
             AbbreviateHome(RuleTarget(rule), home), " (", DescribeOrigin(rule.origin(), home),
             ")");
}

std::string DescribeRuleInFull(const v1::FileRule& rule, std::string_view home) {
  return Cat(DescribeRule(rule, home), rule.only_itself() ? ", itself only" : "",
             rule.only_if_secret() ? ", if it holds a secret" : "",
             rule.except().empty() ? "" : ", except ", Join(rule.except(), " "));
}

}  // namespace safehouse
