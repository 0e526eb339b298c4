#include "sandbox/warden/limits/limits.h"

#include <csignal>
#include <numeric>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quantities.h"
#include "lib/base/quoting.h"
#include "lib/policy/agent_commands.h"
#include "lib/policy/rules.h"
#include "sandbox/warden/history/command_lines.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPauseBetweenMeasures{100};
constexpr std::chrono::seconds kGrace{3};
constexpr int kMaxLimitNotices = 10;

class LimitKeeper {
 public:
  explicit LimitKeeper(Session& session) : session_(session) {}

  void Run() {
    const uint64_t seconds = limits_.timeout_seconds().value();
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(seconds);
    const bool measures = limits_.memory_bytes().value() != 0 || limits_.processes().value() != 0;
    while (seconds == 0 || Clock::now() < deadline) {
      std::this_thread::sleep_until(measures ? Clock::now() + kPauseBetweenMeasures : deadline);
      if (measures && session_.setup().cgroup().empty()) Enforce();
      if (measures && !session_.setup().cgroup().empty()) ReportCgroup();
    }
    session_.End({Cat("it reached its time limit of ", FormatDuration(seconds),
                      Source(limits_.timeout_seconds())),
                  "give it longer with --timeout"},
                 kGrace);
  }

  void ReportCgroup() {
    const std::lock_guard lock(mutex_);
    if (limits_.memory_bytes().value() != 0 && HasHappened("memory.events", "oom_kill", kills_)) {
      Tell({0, "safehouse"}, "memory",
           Cat("the largest command was killed, because ", MemoryLimit()));
    }
    if (limits_.processes().value() != 0 && HasHappened("pids.events", "max", refused_forks_)) {
      Tell({0, "safehouse"}, "processes",
           Cat("a process could not start, because ", ProcessLimit()));
    }
  }

 private:
  std::string Source(const v1::Limit& limit) const {
    return Cat(" (", DescribeOrigin(limit.origin(), session_.policy().home()), ")");
  }
  std::string MemoryLimit() const {
    return Cat("the session reached its memory limit of ",
               FormatSize(limits_.memory_bytes().value()), Source(limits_.memory_bytes()));
  }
  std::string ProcessLimit() const {
    return Cat("the session reached its limit of ", limits_.processes().value(),
               " processes and threads", Source(limits_.processes()));
  }

  // The agent reads the record, and the person the terminal.
  void Tell(const Actor& actor, std::string_view resource, const std::string& why) {
    v1::Denial denial;
    denial.set_pid(actor.pid);
    denial.set_process(actor.name);
    denial.set_action("limit");
    denial.set_target(std::string(resource));
    denial.set_count(1);
    denial.set_rule(why);
    denial.set_fix(Cat("use less at a time, or start the session with a higher ",
                       resource == "memory" ? "--memory" : "--max-processes"));
    if (++notices_ <= kMaxLimitNotices) TellUser(session_.setup(), why, denial.fix());
    session_.recorder().RecordDenial(std::move(denial));
  }

  std::vector<ProcessUse> MeasureAll(Measure measure) const {
    std::vector<ProcessUse> all;
    for (const pid_t pid : session_.processes().List()) {
      if (auto use = MeasureProcess(pid, measure)) all.push_back(std::move(*use));
    }
    return all;
  }

  static uint64_t Total(const std::vector<ProcessUse>& all, uint64_t ProcessUse::*amount) {
    const auto amounts = Mapped(all, amount);
    return std::accumulate(amounts.begin(), amounts.end(), uint64_t{0});
  }

  bool IsAgent(const ProcessUse& process) const {
    return process.pid == session_.command_pid() ||
           process.pid == session_.setup().session().pid() || IsAgentName(process.name) ||
           !AgentRunBy(ArgumentsOfProcess(process.pid)).empty() || process.name == "safehouse";
  }

  void Enforce() {
    std::vector<ProcessUse> all = MeasureAll(Measure::kRough);
    const uint64_t most_tasks = limits_.processes().value();
    const uint64_t tasks = Total(all, &ProcessUse::threads);
    if (most_tasks != 0 && tasks > most_tasks) {
      KillUntilWithin(all, &ProcessUse::threads, most_tasks, &ProcessUse::started, "processes",
                      ProcessLimit());
    }
    const uint64_t most_bytes = limits_.memory_bytes().value();
    if (most_bytes == 0 || Total(all, &ProcessUse::memory_bytes) <= most_bytes) return;
    KillUntilWithin(MeasureAll(Measure::kFair), &ProcessUse::memory_bytes, most_bytes,
                    &ProcessUse::memory_bytes, "memory", MemoryLimit());
  }

  // Those with the highest `order` go first.
  void KillUntilWithin(std::vector<ProcessUse> all, uint64_t ProcessUse::*amount, uint64_t most,
                       uint64_t ProcessUse::*order, std::string_view resource,
                       const std::string& why) {
    uint64_t total = Total(all, amount);
    std::erase_if(all, [&](const ProcessUse& process) { return IsAgent(process); });
    if (total - Total(all, amount) > most) {
      return session_.End(
          {Cat("its command alone took too much: ", why), Cat("give it more ", resource)});
    }
    std::ranges::sort(all, std::greater(), order);
    for (auto victim = all.begin(); victim != all.end() && total > most; ++victim) {
      const std::string news = Cat(victim->name, " was killed, because ", why);
      // First, so that the agent finds the reason as soon as it sees the death.
      if (victim == all.begin()) Tell({victim->pid, victim->name}, resource, news);
      TellProcess(victim->pid, Cat("safehouse: ", Printable(news), "\n"));
      kill(victim->pid, SIGKILL);
      total -= (*victim).*amount;
    }
  }

  // True if the kernel's count of `event` has grown.
  bool HasHappened(std::string_view file, std::string_view event, std::string& known) const {
    const std::string text = ReadFile(JoinPath(session_.setup().cgroup(), file)).value_or("");
    for (const std::string_view line : SplitLines(text)) {
      if (!line.starts_with(Cat(event, " "))) continue;
      const std::string count(line.substr(event.size() + 1));
      return std::exchange(known, count) != count;
    }
    return false;
  }

  Session& session_;
  const v1::Limits& limits_ = session_.policy().limits();
  std::mutex mutex_;
  std::string kills_ = "0";
  std::string refused_forks_ = "0";
  int notices_ = 0;
};

}  // namespace

std::function<void()> StartEnforcingLimits(Session& session) {
  const v1::Limits& limits = session.policy().limits();
  if (limits.timeout_seconds().value() + limits.memory_bytes().value() +
          limits.processes().value() ==
      0) {
    return [] {};
  }
  const auto keeper = std::make_shared<LimitKeeper>(session);
  std::thread([keeper] { keeper->Run(); }).detach();
  return [keeper, &session] {
    if (!session.setup().cgroup().empty()) keeper->ReportCgroup();
  };
}

void NoteCommandExit(Session& session) {
  if (session.policy().limits().kill_on_exit()) session.Stop(kGrace);
}

}  // namespace safehouse
