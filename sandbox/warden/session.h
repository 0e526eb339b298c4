#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>

#include "lib/policy/evaluator.h"
#include "lib/policy/guarantees.h"
#include "sandbox/resolve/redirects.h"
#include "sandbox/warden/recorder/recorder.h"

namespace safehouse {

// Who did it.
struct Actor {
  pid_t pid = 0;
  std::string name;
};

// One session's policy and record, shared by all of the warden's threads.
class Session {
 public:
  // `policy` must outlive it.
  Session(v1::WardenSetup setup, const v1::Policy& policy);

  const v1::WardenSetup& setup() const { return setup_; }
  const v1::Policy& policy() const { return evaluator_.policy(); }
  const std::string& id() const { return setup_.session().id(); }
  int64_t started_micros() const { return started_micros_; }
  bool Guarantees(Guarantee guarantee) const;
  Recorder& recorder() { return recorder_; }

  std::string HostPathOf(std::string_view path) const { return HostPath(setup_.redirects(), path); }

  // Rules are only ever added, so pointers to them outlive the lock.
  template <typename Use>
  auto WithEvaluator(Use use) const {
    const std::lock_guard lock(mutex_);
    return use(evaluator_);
  }
  Verdict Decide(v1::Access access, std::string_view path) const;
  bool CanRead(std::string_view path) const { return Decide(v1::ACCESS_READ, path).allowed; }
  bool CanWrite(std::string_view path) const { return Decide(v1::ACCESS_WRITE, path).allowed; }
  const v1::FileRule* FindMark(v1::FileRule::Effect effect, std::string_view path) const;

  void AddRule(const v1::FileRule& rule, bool granted_by_user);

  // The record of a refusal, with the policy's rule and fix, for the caller to amend.
  v1::Denial Explain(v1::Operation operation, std::string_view path) const;
  void Record(const Actor& actor, std::string_view action, v1::Denial denial);

 private:
  const v1::WardenSetup setup_;
  const int64_t started_micros_;
  mutable std::mutex mutex_;
  Evaluator evaluator_;
  Recorder recorder_;
};

}  // namespace safehouse
