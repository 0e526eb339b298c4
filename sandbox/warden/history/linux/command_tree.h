#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "sandbox/warden/session.h"

namespace safehouse {

// Follows which command each process of the session belongs to, and puts the commands on record.
//
// An *agent* here is whatever runs commands one after another: the session's own command, a known
// coding agent, or a shell that reads from a terminal. Each process that an agent starts is one
// step, with all that it starts in turn. What an agent writes itself is a step until it pauses.
class CommandTree {
 public:
  explicit CommandTree(Session& session) : session_(session) {}

  void BeforeExec(pid_t thread, const Strings& arguments);

  // Begins the step if this is its first change.
  uint32_t StepOf(pid_t thread);

  // True if `thread` is known to have begun a change or an exec after `time`.
  bool HasCalledSince(pid_t thread, std::chrono::steady_clock::time_point time);

 private:
  using Clock = std::chrono::steady_clock;

  struct Command {
    v1::HistoryStep step;
    bool has_executed = false;
    Clock::time_point latest_change{};
  };
  struct Process {
    pid_t pid = 0;
    std::string started;  // tells it from an earlier process with the same number
    std::shared_ptr<Command> command;
    bool is_agent = false;
    bool is_leader = false;  // the first process of its command
  };
  struct Thread {
    std::shared_ptr<Process> process;
    Clock::time_point trusted_until;
  };

  std::shared_ptr<Process> ProcessOf(pid_t thread);
  std::shared_ptr<Process> Find(pid_t pid);
  const Strings& SecretValues();

  Session& session_;
  std::mutex mutex_;
  std::map<pid_t, std::shared_ptr<Process>> processes_;
  std::map<pid_t, Thread> threads_;
  size_t sweep_at_ = 0;
  pid_t first_ = 0;
  Clock::time_point latest_command_;
  std::optional<Strings> secret_values_;
};

}  // namespace safehouse
