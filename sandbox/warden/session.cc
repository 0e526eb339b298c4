#include "sandbox/warden/session.h"

#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "lib/base/clock.h"
#include "lib/policy/denials.h"
#include "sandbox/warden/notices.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {

Session::Session(v1::WardenSetup setup, const v1::Policy& policy, UniqueFd process_mark)
    : setup_(std::move(setup)),
      started_micros_(NowMicros()),
      processes_(setup_, std::move(process_mark)),
      evaluator_(policy),
      trial_(policy.has_trial() ? std::optional<Trial>(std::in_place, policy) : std::nullopt),
      recorder_(id(), trial()) {
  struct stat status {};
  if (lstat(HostPathOf(policy.workdir()).c_str(), &status) == 0) workdir_inode_ = status.st_ino;
}

bool Session::Guarantees(Guarantee guarantee) const {
  return GuaranteeHolds(setup_.session().guarantees(), guarantee);
}

std::string_view Session::IdForGrants() const {
  return Guarantees(Guarantee::kLiveGrants) ? id() : std::string_view();
}

Verdict Session::Decide(v1::Access access, std::string_view path) const {
  const std::shared_lock lock(mutex_);
  return evaluator_.Decide(access, path);
}

const v1::FileRule* Session::FindMark(v1::FileRule::Effect effect, std::string_view path) const {
  const std::shared_lock lock(mutex_);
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

const v1::FileRule& Session::LendRule(const v1::FileRule& rule) {
  const std::lock_guard lock(mutex_);
  return evaluator_.Add(rule);
}

void Session::TakeBackRule(const v1::FileRule& lent) {
  const std::lock_guard lock(mutex_);
  evaluator_.Remove(lent);
}

v1::Denial Session::Explain(v1::Operation operation, std::string_view path) const {
  const std::shared_lock lock(mutex_);
  return ExplainFileDenial(evaluator_, operation, path, IdForGrants());
}

v1::Denial Session::Attribute(const Actor& actor, std::string_view label, v1::Denial denial) const {
  denial.set_pid(actor.pid);
  denial.set_process(actor.name);
  denial.set_action(std::string(label));
  denial.set_count(1);
  if (!denial.quiet() && denial.operation() == v1::OPERATION_READ) {
    denial.set_quiet(
        WithEvaluator([&](const Evaluator& rules) { return IsRoutine(rules, denial); }));
    TellIfSshLacksSettings(*this, denial);
  }
  return denial;
}

void Session::Stop(std::chrono::milliseconds grace) const {
  std::thread([this, grace] {
    processes_.Signal(SIGTERM);
    processes_.Signal(SIGCONT);  // a stopped process would never see it
    std::this_thread::sleep_for(grace);
    // The warden exits with the last of them, which is what ends this loop.
    for (;;) processes_.KillAll();
  }).detach();
}

void Session::End(const Error& why, std::chrono::milliseconds grace) {
  const bool is_at_once = grace == grace.zero();
  if (is_at_once && ended_.exchange(true)) return;
  recorder_.RecordDenial(AnnounceEnd(setup_, why));
  if (is_at_once) processes_.KillAll();
  try {
    Stop(grace);  // for one that keeps ahead of the scans
  } catch (const std::system_error&) {
    processes_.KillAll();  // the user's limit on processes may be the very cause
  }
}

}  // namespace safehouse
