#include "sandbox/linux/processes.h"

#include <climits>
#include <cstdlib>

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/proc_text.h"
#include "sandbox/linux/process_memory.h"

namespace safehouse {
namespace {

constexpr uint64_t kSmallestPage = 4096;

std::optional<MemoryRelay> memory_relay;

}  // namespace

std::string ReadProcFile(pid_t pid, std::string_view name) {
  return ReadFile(Cat("/proc/", pid, "/", name)).value_or("");
}

pid_t StatusNumber(pid_t pid, std::string_view field) {
  return static_cast<pid_t>(
      ParseInteger(ProcField(ReadProcFile(pid, "status"), field)).value_or(0));
}

bool IsAlive(pid_t pid) {
  const std::string status = ReadProcFile(pid, "status");
  return !status.empty() &&
         (!ProcField(status, "State").starts_with('Z') || ProcField(status, "Threads") != "1");
}

Actor ActorOf(pid_t thread) {
  // A thread's status is slow to read, and in a flood it is the same thread each time. Its number
  // cannot come round again within this long.
  constexpr int64_t kKeptMicros = 100'000;
  thread_local pid_t known_thread = 0;
  thread_local pid_t group = 0;
  thread_local int64_t read_at = 0;
  if (const int64_t now = NowMicros();
      thread != known_thread || std::abs(now - read_at) > kKeptMicros) {
    known_thread = thread;
    group = StatusNumber(thread, "Tgid");
    read_at = now;
  }
  Actor actor{group == 0 ? thread : group, {}};
  actor.name = ReadProcFile(actor.pid, "comm");
  if (actor.name.ends_with('\n')) actor.name.pop_back();
  return actor;
}

void ReadMemoryThrough(UniqueFd relay) { memory_relay.emplace(std::move(relay)); }

std::optional<std::string> ReadBytes(pid_t pid, uint64_t address, size_t size) {
  return memory_relay ? memory_relay->Read(pid, address, size)
                      : ReadProcessMemory(pid, address, size);
}

std::optional<std::string> ReadPath(pid_t pid, uint64_t address) {
  std::string path;
  while (path.size() < PATH_MAX) {
    const uint64_t at = address + path.size();
    const auto piece =
        ReadBytes(pid, at, std::min<uint64_t>(512, kSmallestPage - at % kSmallestPage));
    if (!piece) break;
    const size_t end = piece->find('\0');
    path.append(*piece, 0, end);
    if (end != std::string::npos) return path;
  }
  return std::nullopt;
}

}  // namespace safehouse
