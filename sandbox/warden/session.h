#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <shared_mutex>
#include <string>

#include "lib/policy/evaluator.h"
#include "lib/policy/guarantees.h"
#include "sandbox/launch/session_processes.h"
#include "sandbox/resolve/redirects.h"
#include "sandbox/warden/asking/questions.h"
#include "sandbox/warden/history/session_history.h"
#include "sandbox/warden/recorder/recorder.h"

namespace safehouse {

// One session's policy and record, shared by all of the warden's threads.
class Session {
 public:
  // `policy` must outlive it.
  Session(v1::WardenSetup setup, const v1::Policy& policy, UniqueFd process_mark);

  const v1::WardenSetup& setup() const { return setup_; }
  const v1::Policy& policy() const { return evaluator_.policy(); }
  const std::string& id() const { return setup_.session().id(); }
  v1::Tier tier() const { return setup_.tier(); }
  int64_t started_micros() const { return started_micros_; }
  bool Guarantees(Guarantee guarantee) const;
  // Empty if a running session cannot be given more files.
  std::string_view IdForGrants() const;
  uint64_t workdir_inode() const { return workdir_inode_; }
  const SessionProcesses& processes() const { return processes_; }
  Recorder& recorder() { return recorder_; }
  SessionHistory& history() { return history_; }
  // Behind a proxy parent, this is not the client's.
  pid_t command_pid() const { return command_pid_; }
  void set_command_pid(pid_t pid) { command_pid_ = pid; }
  Questions& questions() { return questions_; }

  std::string HostPathOf(std::string_view path) const { return HostPath(setup_.redirects(), path); }

  // Rules are never freed, so pointers to them outlive the lock.
  template <typename Use>
  auto WithEvaluator(Use use) const {
    const std::shared_lock lock(mutex_);
    return use(evaluator_);
  }
  Verdict Decide(v1::Access access, std::string_view path) const;
  bool CanRead(std::string_view path) const { return Decide(v1::ACCESS_READ, path).allowed; }
  bool CanWrite(std::string_view path) const { return Decide(v1::ACCESS_WRITE, path).allowed; }
  const v1::FileRule* FindMark(v1::FileRule::Effect effect, std::string_view path) const;

  void AddRule(const v1::FileRule& rule, bool granted_by_user);
  // For an answer of "once". The log has that answer, and never the rule.
  const v1::FileRule& LendRule(const v1::FileRule& rule);
  void TakeBackRule(const v1::FileRule& lent);

  // The record of a refusal, with the policy's rule and fix, for the caller to amend.
  v1::Denial Explain(v1::Operation operation, std::string_view path) const;
  // Completes it with who was refused, and whether that is routine for them.
  v1::Denial Attribute(const Actor& actor, std::string_view label, v1::Denial denial) const;
  void Record(const Actor& actor, std::string_view label, v1::Denial denial) {
    recorder_.RecordDenial(Attribute(actor, label, std::move(denial)));
  }

  // Null unless a team has a ceiling on trial.
  const Trial* trial() const { return trial_ ? &*trial_ : nullptr; }

  // Sends SIGTERM to every process, and SIGKILL after `grace`. It does not wait.
  void Stop(std::chrono::milliseconds grace) const;

  // Says why, and kills the session. Only one that is still safe to run gets any `grace`.
  void End(const Error& why, std::chrono::milliseconds grace = {});

 private:
  const v1::WardenSetup setup_;
  const int64_t started_micros_;
  const SessionProcesses processes_;
  uint64_t workdir_inode_ = 0;
  std::atomic<bool> ended_ = false;
  std::atomic<pid_t> command_pid_ = setup_.session().pid();
  mutable std::shared_mutex mutex_;
  Evaluator evaluator_;
  const std::optional<Trial> trial_;
  Recorder recorder_;
  SessionHistory history_{setup_, policy(), recorder_};
  Questions questions_{setup_, policy(), recorder_};
};

}  // namespace safehouse
