#include "sandbox/warden/session.h"

#include "lib/base/clock.h"
#include "lib/policy/denials.h"

namespace safehouse {

Session::Session(v1::WardenSetup setup, const v1::Policy& policy)
    : setup_(std::move(setup)), started_micros_(NowMicros()), evaluator_(policy), recorder_(id()) {}

bool Session::Guarantees(Guarantee guarantee) const {
  return GuaranteeHolds(setup_.session().guarantees(), guarantee);
}

Verdict Session::Decide(v1::Access access, std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return evaluator_.Decide(access, path);
}

const v1::FileRule* Session::FindMark(v1::FileRule::Effect effect, std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return evaluator_.FindMark(effect, path);
}

void Session::AddRule(const v1::FileRule& rule, bool granted_by_user) {
  {
    const std::lock_guard lock(mutex_);
    evaluator_.Add(rule);
  }
  v1::Event event;
  *event.mutable_rule()->mutable_file() = rule;
  event.mutable_rule()->set_granted_by_user(granted_by_user);
  recorder_.Record(std::move(event));
}

v1::Denial Session::Explain(v1::Operation operation, std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return ExplainFileDenial(evaluator_, operation, path,
                           Guarantees(Guarantee::kLiveGrants) ? id() : "");
}

void Session::Record(const Actor& actor, std::string_view action, v1::Denial denial) {
  denial.set_pid(actor.pid);
  denial.set_process(actor.name);
  denial.set_action(std::string(action));
  denial.set_count(1);
  recorder_.RecordDenial(std::move(denial));
}

}  // namespace safehouse
