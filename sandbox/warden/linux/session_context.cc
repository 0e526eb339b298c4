#include "sandbox/warden/linux/session_context.h"

#include "lib/policy/features.h"
#include "sandbox/warden/linux/processes.h"

namespace safehouse {

bool SessionContext::LeadsToDeniedName(const std::string& path) const {
  const auto& rules = session.policy().files();
  return std::any_of(rules.begin(), rules.end(), [&](const v1::FileRule& rule) {
    return rule.effect() == v1::FileRule::DENY && IsWithin(rule.path(), path) &&
           (rule.path() != path || !rule.pattern().empty());
  });
}

void SessionContext::NoteWriteIntent(pid_t thread, std::string_view action,
                                     const std::string& path) {
  // Only new content is the session's own: after a delete, the next file there may be the user's.
  if (action == "open" || action == "create") secrets.NoteWriteIntent(path);
  if (session.FindMark(v1::FileRule::WATCH, path) != nullptr) {
    changes.NoteWriteIntent(path, ActorOf(thread));
  }
}

void SessionContext::Refuse(pid_t thread, std::string_view action, v1::Denial denial) {
  session.Record(ActorOf(thread), action, std::move(denial));
}

void SessionContext::Refuse(pid_t thread, std::string_view action, v1::Operation operation,
                            std::string_view path) {
  v1::Denial denial = session.Explain(operation, path);
  const v1::FileRule* rule = session.Decide(v1::ACCESS_WRITE, path).rule;
  if (action == "create" && rule != nullptr && IsProjectSecretRule(*rule)) {
    denial.set_fix(
        Cat("create it yourself, or run with --enable ", NameOf(Feature::kProjectSecrets)));
  }
  Refuse(thread, action, std::move(denial));
}

std::optional<v1::Denial> SessionContext::CheckLink(const std::string& path) const {
  const bool is_granted_root = !session.CanWrite(ParentOf(path));
  if (!session.CanWrite(path) || (!is_granted_root && !LeadsToDeniedName(path)))
    return std::nullopt;
  v1::Denial denial = session.Explain(v1::OPERATION_WRITE, path);
  denial.set_rule("a rule leads through this name, so it cannot become a link");
  denial.set_fix("make the link outside the sandbox");
  return denial;
}

bool SessionContext::MayCreate(pid_t thread, const std::string& path, mode_t type) {
  const Verdict verdict = session.Decide(v1::ACCESS_WRITE, path);
  if (verdict.allowed) return true;
  // Making a file reveals nothing, so the process's name need not be trustworthy.
  if (verdict.rule != nullptr) {
    return (type == S_IFDIR || ActorOf(thread).name == "git") && secrets.Exempt(path);
  }
  // A folder on the way to a grant, such as a missing ~/.cache.
  return type == S_IFDIR && session.WithEvaluator([&](const Evaluator& evaluator) {
    return std::any_of(evaluator.rules().begin(), evaluator.rules().end(), [&](const auto* rule) {
      return Allows(*rule, v1::ACCESS_WRITE) &&
             (IsStrictlyWithin(rule->path(), path) ||
              (!rule->pattern().empty() && rule->path() == path));
    });
  });
}

}  // namespace safehouse
