#include "warden/linux/watch.h"

#include "core/rules.h"
#include "warden/linux/processes.h"

namespace safehouse {

void Watch::NoteWriteIntent(pid_t thread, const std::string& path) {
  secrets.NoteWriteIntent(path);
  if (session.FindMark(v1::FileRule::WATCH, path) != nullptr) {
    changes.NoteWriteIntent(path, ActorOf(thread));
  }
}

void Watch::Refuse(pid_t thread, std::string_view action, v1::Denial denial) {
  session.Record(ActorOf(thread), action, std::move(denial));
}

void Watch::Refuse(pid_t thread, std::string_view action, v1::Operation operation,
                   std::string_view path) {
  Refuse(thread, action, session.Explain(operation, path));
}

bool Watch::MayCreate(pid_t thread, const std::string& path, mode_t type) {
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
