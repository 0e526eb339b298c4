#include "sandbox/warden/history/linux/command_tree.h"

#include <csignal>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/proc_text.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/history/command_lines.h"

namespace safehouse {
namespace {

// A thread's number cannot come round again within this long.
constexpr std::chrono::milliseconds kThreadTrust{100};
constexpr size_t kMaxThreads = 1000;
constexpr size_t kMaxAncestors = 200;
// An agent's run of edits ends after the longer pause, or after the shorter one and a command.
constexpr std::chrono::seconds kLongPause{30};
constexpr std::chrono::milliseconds kShortPause{500};

std::string ParentField(std::string_view stat) { return std::string(StatField(stat, 4)); }
std::string StartField(std::string_view stat) { return std::string(StatField(stat, 22)); }

}  // namespace

std::shared_ptr<CommandTree::Process> CommandTree::ProcessOf(pid_t thread) {
  const Clock::time_point now = Clock::now();
  if (threads_.size() >= kMaxThreads) threads_.clear();
  Thread& known = threads_[thread];
  if (!known.process || now > known.trusted_until) {
    // Most threads lead their process, and this says so without reading the slow `status`.
    const bool leads = tgkill(thread, thread, 0) == 0;
    known.process = Find(leads ? thread : StatusNumber(thread, "Tgid"));
  }
  known.trusted_until = now + kThreadTrust;
  return known.process;
}

std::shared_ptr<CommandTree::Process> CommandTree::Find(pid_t pid) {
  if (processes_.size() >= sweep_at_) {
    std::erase_if(processes_, [](const auto& entry) { return kill(entry.first, 0) != 0; });
    sweep_at_ = 2 * processes_.size() + 1000;
  }
  std::vector<std::shared_ptr<Process>> unknown;  // `pid`, and then its ancestors
  std::shared_ptr<Process> parent;
  for (pid_t at = pid;
       !parent && (unknown.empty() || (at > 1 && first_ != 0)) && unknown.size() < kMaxAncestors;) {
    const std::string stat = ReadProcFile(at, "stat");
    const auto known = processes_.find(at);
    if (known != processes_.end() && known->second->started == StartField(stat)) {
      parent = known->second;
    } else {
      unknown.push_back(std::make_shared<Process>(Process{at, StartField(stat)}));
      at = static_cast<pid_t>(ParseInteger(ParentField(stat)).value_or(0));
    }
  }
  // An orphan's ancestors are outside the session.
  if (!parent) unknown.resize(1);
  for (auto next = unknown.rbegin(); next != unknown.rend(); parent = *next++) {
    Process& process = **next;
    process.is_leader = !parent || parent->is_agent;
    process.command = process.is_leader ? std::make_shared<Command>() : parent->command;
    if (process.is_leader && parent) {
      // Until it executes something, it is a copy of the agent.
      process.command->step.set_command(parent->command->step.command());
      process.command->step.set_is_own_edits(parent->command->step.is_own_edits());
    } else if (process.is_leader) {
      process.command->step.set_command(Cat(Trim(ReadProcFile(pid, "comm"))));
    }
    processes_[process.pid] = *next;
  }
  return parent;
}

// A program may be given one as an argument, where nothing else shows that it is a secret.
const Strings& CommandTree::SecretValues() {
  if (!secret_values_) secret_values_ = SecretValuesIn(ReadProcFile(first_, "environ"));
  return *secret_values_;
}

void CommandTree::BeforeExec(pid_t thread, const Strings& arguments) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Process> process = ProcessOf(thread);
  const bool is_first = first_ == 0;
  if (is_first) session_.set_command_pid(first_ = process->pid);
  const std::string script = ShellScriptIn(arguments);
  const bool is_script = !script.empty();
  std::string agent = AgentRunBy(arguments);
  // The first line of the session's own script would not say which line wrote a file.
  if ((process->is_leader && !process->command->has_executed && IsBareShell(arguments)) ||
      (is_first && Contains(script, '\n'))) {
    agent = BaseName(arguments[0]);
  }
  const bool is_named_agent = !agent.empty();
  const bool was_agent = process->is_agent;
  process->is_agent = is_named_agent ||
                      (process->pid == first_ ? !IsOneCommand(arguments) : was_agent && !is_script);
  if (process->is_agent || was_agent) {
    if (process->command->has_executed || !process->is_leader)
      process->command = std::make_shared<Command>();
    process->is_leader = true;
  }
  Command& command = *process->command;
  const bool begins_command = process->is_leader && !std::exchange(command.has_executed, true);
  // The first process still has the client's variables, and its command is on record already.
  const Strings none;
  const Strings& secrets = is_first ? none : SecretValues();
  if (begins_command) {
    latest_command_ = Clock::now();
    command.step.set_is_own_edits(is_named_agent);
    command.step.set_command(is_named_agent ? agent : CommandForRecord(arguments, secrets));
    if (command.step.number() != 0) session_.history().AddStep(command.step);
  }
  const bool may_be_killed = begins_command && !process->is_agent && process->pid != first_;
  lock.unlock();
  if (is_first) return;
  // At the memory limit the kernel then chooses among the commands, and spares the agent.
  if (may_be_killed && !session_.setup().cgroup().empty()) {
    const auto score = OpenFile(Cat("/proc/", process->pid, "/oom_score_adj"), O_WRONLY);
    if (score) (void)WriteAll(score->get(), "1000");
  }
  v1::Event event;
  v1::CommandRun& run = *event.mutable_command();
  run.set_pid(process->pid);
  run.set_by_agent(begins_command);
  for (std::string& argument : ArgumentsForRecord(arguments, secrets))
    run.add_arguments(std::move(argument));
  session_.recorder().RecordDetail(std::move(event));
}

bool CommandTree::HasCalledSince(pid_t thread, Clock::time_point time) {
  const std::lock_guard lock(mutex_);
  const auto known = threads_.find(thread);
  return known != threads_.end() && known->second.trusted_until - kThreadTrust > time;
}

uint32_t CommandTree::StepOf(pid_t thread) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Process> process = ProcessOf(thread);
  Command& command = *process->command;
  const Clock::time_point now = Clock::now();
  const Clock::time_point latest = std::exchange(command.latest_change, now);
  if (process->is_agent && (command.step.number() != session_.history().latest_step() ||
                            now - latest > (latest_command_ > latest ? kShortPause : kLongPause))) {
    command.step.clear_number();
  }
  if (command.step.number() == 0) session_.history().AddStep(command.step);
  return command.step.number();
}

}  // namespace safehouse
