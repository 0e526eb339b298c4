#include "lib/policy/denials.h"

#include <array>

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/policy/fixes.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {

v1::Access AccessFor(v1::Operation operation) {
  if (operation == v1::OPERATION_WRITE) return v1::ACCESS_WRITE;
  return operation == v1::OPERATION_CONNECT ? v1::ACCESS_CONNECT : v1::ACCESS_READ;
}

std::string_view OperationName(v1::Operation operation) {
  constexpr std::array kNames{"other", "read", "write", "exec", "connect", "signal"};
  static_assert(kNames.size() == v1::Operation_ARRAYSIZE);
  return kNames.at(v1::Operation_IsValid(operation) ? static_cast<size_t>(operation) : 0);
}

std::string DescribeVerdict(const Verdict& verdict, std::string_view home) {
  return verdict.rule == nullptr ? "closed unless granted" : DescribeRule(*verdict.rule, home);
}

bool IsSensitive(const Evaluator& evaluator, std::string_view path) {
  if (IsWithin(evaluator.policy().home(), path)) return true;
  if (evaluator.FindMark(v1::FileRule::SENSITIVE, path) != nullptr) return true;
  const auto guards_secret = [](const v1::FileRule* rule) {
    return rule != nullptr && rule->effect() == v1::FileRule::DENY && IsBuiltIn(rule->origin());
  };
  const Verdict reading = evaluator.Decide(v1::ACCESS_READ, path);
  const Verdict writing = evaluator.Decide(v1::ACCESS_WRITE, path);
  if (guards_secret(reading.rule) || guards_secret(writing.rule)) return true;
  // What the system and the toolchains offer only for reading, the user runs outside.
  if (reading.allowed && !writing.allowed && reading.rule->layer() <= layer::kToolchains &&
      reading.rule->origin().source().ends_with(".toml")) {
    return true;
  }
  return std::ranges::any_of(evaluator.rules(), [&](const v1::FileRule* rule) {
    const bool marks = rule->effect() == v1::FileRule::SENSITIVE ||
                       (guards_secret(rule) && Denies(*rule, v1::ACCESS_READ));
    if (!marks) return false;
    // A person's own deny of a secret decides the verdict, and it is a secret still.
    if (!reading.allowed && !rule->only_if_secret() && Matches(*rule, path)) return true;
    return rule->pattern().empty() && IsStrictlyWithin(rule->path(), path);
  });
}

bool IsRoutine(const Evaluator& evaluator, const v1::Denial& denial) {
  const auto access = static_cast<uint32_t>(AccessFor(denial.operation()));
  return std::ranges::any_of(evaluator.rules(), [&](const v1::FileRule* rule) {
    return rule->effect() == v1::FileRule::QUIET && (rule->access() & access) != 0 &&
           Matches(*rule, denial.target()) &&
           (rule->used_by().empty() || Contains(rule->used_by(), denial.process()));
  });
}

v1::Denial ExplainFileDenial(const Evaluator& evaluator, v1::Operation operation,
                             std::string_view path, std::string_view session) {
  const v1::Policy& policy = evaluator.policy();
  const v1::Access access = AccessFor(operation);
  const Verdict verdict = evaluator.Decide(access, path);
  v1::Denial denial;
  denial.set_operation(operation);
  denial.set_target(std::string(path));
  denial.set_count(1);
  if (operation == v1::OPERATION_EXEC && verdict.allowed) {
    const std::string origin = DescribeOrigin(policy.commands().origin(), policy.home());
    denial.set_rule(Cat("not in [commands] allow (", origin, ")"));
    denial.set_fix(Cat("add ", JsonString(BaseName(path)), " to [commands] allow in ", origin));
    return denial;
  }
  denial.set_rule(DescribeVerdict(verdict, policy.home()));
  denial.set_sensitive(IsSensitive(evaluator, path));
  SuggestFileFix(evaluator, session, denial);
  denial.set_quiet(IsRoutine(evaluator, denial));
  return denial;
}

v1::Denial ExplainHiddenPath(const Evaluator& evaluator, v1::Operation operation,
                             std::string_view path, std::string_view tree,
                             std::string_view session) {
  v1::Denial denial = ExplainFileDenial(evaluator, operation, path, session);
  const Verdict verdict = evaluator.Decide(AccessFor(operation), path);
  if (!verdict.allowed && verdict.rule != nullptr) return denial;
  denial.set_rule(Cat(tree, " is private to the session, so the host's file looks absent"));
  if (tree == "/dev") {
    // The defaults let a session list /dev, which is no sign that anything runs from there.
    denial.set_sensitive(false);
    denial.set_cost("The session can do whatever that device lets you do");
    SuggestFileFix(evaluator, session, denial);
  }
  if (verdict.allowed) SuggestShowing(evaluator, session, denial);
  return denial;
}

JsonObject DenialToJson(const v1::Denial& denial, int64_t time_micros, std::string_view session) {
  JsonObject json;
  json.Text("time", FormatTimestamp(time_micros))
      .Text("session", session)
      .Number("pid", denial.pid())
      .Text("process", denial.process())
      .Text("operation", OperationName(denial.operation()))
      .Text("action", denial.action())
      .Text("target", denial.target())
      .Number("count", denial.count())
      .Text("rule", denial.rule());
  AddFixToJson(denial, json);
  json.Bool("sensitive", denial.sensitive())
      .Bool("quiet", denial.quiet())
      .Bool("refused", !denial.reported_change() && !denial.trial())
      .Bool("trial", denial.trial());
  return json;
}

}  // namespace safehouse
