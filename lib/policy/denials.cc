#include "lib/policy/denials.h"

#include <array>

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

std::string QuotePath(std::string_view path, std::string_view home) {
  if (home == "/" || !IsStrictlyWithin(path, home)) return ShellQuote(path);
  return Cat("~/", ShellQuote(RelativeTo(path, home)));
}

std::string GrantCommand(const v1::Policy& policy, v1::Access access, std::string_view path,
                         std::string_view session) {
  const std::string_view verb = access == v1::ACCESS_WRITE  ? "write"
                                : access == v1::ACCESS_READ ? "read"
                                                            : "connect";
  // Sockets are bound at launch, and a Seatbelt profile cannot change once it is applied.
  const bool live =
      !session.empty() && access != v1::ACCESS_CONNECT && policy.platform() == v1::PLATFORM_LINUX;
  return Cat("safehouse allow ", verb, " ", QuotePath(path, policy.home()),
             live ? Cat(" --session ", session) : " --save project");
}

std::string NarrowestFix(const Evaluator& evaluator, const Verdict& verdict, v1::Access access,
                         std::string_view path, std::string_view session) {
  const v1::Origin& origin =
      verdict.rule == nullptr ? v1::Origin::default_instance() : verdict.rule->origin();
  if (!origin.team().empty() && verdict.rule->locked()) {
    return Cat("none: team ", origin.team(), " locks this; ask whoever signs its policies");
  }
  if (verdict.rule != nullptr && verdict.rule->locked()) {
    return "none: a session cannot touch what governs it; do this outside the sandbox";
  }
  if (IsSensitive(evaluator, path)) {
    return "none recommended: this exposes secrets or code that runs outside the sandbox";
  }
  return GrantCommand(evaluator.policy(), access, path, session);
}

}  // namespace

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
    return marks && rule->pattern().empty() && IsStrictlyWithin(rule->path(), path);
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
  denial.set_fix(NarrowestFix(evaluator, verdict, access, path, session));
  denial.set_sensitive(IsSensitive(evaluator, path));
  denial.set_quiet(std::ranges::any_of(evaluator.rules(), [&](const v1::FileRule* rule) {
    return rule->effect() == v1::FileRule::QUIET &&
           (rule->access() & static_cast<uint32_t>(access)) != 0 && Matches(*rule, path);
  }));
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
      .Text("rule", denial.rule())
      .Text("fix", denial.fix())
      .Bool("sensitive", denial.sensitive())
      .Bool("quiet", denial.quiet())
      .Bool("refused", !denial.reported_change());
  return json;
}

}  // namespace safehouse
